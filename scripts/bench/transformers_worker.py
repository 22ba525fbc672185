"""A worker that uses transformers as its tutorials do: `generate`, or a plain training loop."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers

from scripts.bench.harness import given_job, turns

_BATCH_SENTENCES = 16
_NO_LABEL = -100


def translate(job: dict[str, Any], model: Any, tokenizer: Any) -> None:
    prompt = tokenizer.convert_tokens_to_string(job["before"])
    lines = Path(job["text"]).read_text(encoding="utf-8").splitlines()
    for turn in turns():
        by_length = sorted((f"{prompt} {line}" for line in lines), key=len)
        for start in range(0, len(lines), _BATCH_SENTENCES):
            batch = tokenizer(
                by_length[start : start + _BATCH_SENTENCES], padding=True, return_tensors="pt"
            )
            cap = int(batch.input_ids.size(1) * job["max_length_ratio"]) + job["max_extra_tokens"]
            found = model.generate(**batch, num_beams=job["beam"], max_new_tokens=cap)
            turn.amount += len(tokenizer.batch_decode(found, skip_special_tokens=True))


def train(job: dict[str, Any], model: Any, tokenizer: Any) -> None:
    batches = []
    for pairs in json.loads(Path(job["updates"]).read_text(encoding="utf-8")):
        sources = [f"{job['prompt']} {source}" for source, _ in pairs]
        targets = [target for _, target in pairs]
        batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
        batch["labels"][batch["labels"] == tokenizer.pad_token_id] = _NO_LABEL
        batches.append(batch)
    optimiser = torch.optim.AdamW(model.train().parameters(), job["lr"], fused=True)
    for turn in turns():
        for batch in batches:
            model(**batch).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            turn.amount += int((batch["labels"] != _NO_LABEL).sum())
        turn.note = f"{turn.amount:,} tokens a turn"


if __name__ == "__main__":
    job = given_job()
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(job["of"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(job["of"])
    (train if "updates" in job else translate)(job, model, tokenizer)
