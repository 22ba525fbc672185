"""A worker of the decoding benchmark: CTranslate2 alone, with its fastest threads and batch."""

import os
from pathlib import Path

import ctranslate2
import sentencepiece

from scripts.bench.harness import given_job, timed, turns

job = given_job()
pieces = sentencepiece.SentencePieceProcessor(f"{job['model']}/tokenizer.model")
lines = Path(job["text"]).read_text(encoding="utf-8").splitlines()


def translate(translator: ctranslate2.Translator, batch: int, texts: list[str]) -> list[str]:
    translations = []
    for start in range(0, len(texts), job["at_once"]):
        sources = pieces.encode(texts[start : start + job["at_once"]], out_type=str, num_threads=1)
        cap = int(max(map(len, sources)) * job["max_length_ratio"]) + job["max_extra_tokens"]
        results = translator.translate_batch(
            [[*job.get("before", ()), *source, *job.get("after", ())] for source in sources],
            beam_size=job["beam"],
            max_batch_size=batch,
            max_decoding_length=cap + 1,
        )
        known = ([piece for piece in each.hypotheses[0] if piece != "<unk>"] for each in results)
        translations += map(pieces.decode, known)
    return translations


def opened(threads: int) -> ctranslate2.Translator:
    workers = max(1, job["cores"] // threads) if job["at_once"] > 1 else 1
    return ctranslate2.Translator(
        job["model"], compute_type=job["type"], inter_threads=workers, intra_threads=threads
    )


def trial_seconds(setting: tuple[int, int]) -> float:
    translator = opened(setting[0])
    sample = lines[: job.get("trial_lines", max(len(lines) // 8, 128))]
    translate(translator, setting[1], sample[:8])
    with timed() as trial:
        translate(translator, setting[1], sample)
    return trial.seconds


os.environ.setdefault("CT2_USE_EXPERIMENTAL_PACKED_GEMM", "1")
thread_counts = job.get("threads", [n for n in (1, 2, 4, 8, 16, 32) if n <= job["cores"]])
batches = job.get("batches", (16, 32, 64, 128)) if job["at_once"] > 1 else (1,)
settings = [(n, size) for n in thread_counts for size in batches]
threads, batch = min(settings, key=trial_seconds) if settings[1:] else settings[0]
best = opened(threads)
for turn in turns():
    turn.amount = len(translations := translate(best, batch, lines))
    if "output" in job:
        Path(job["output"]).write_text("\n".join([*translations, ""]), encoding="utf-8")
    turn.note = f"{best.num_translators} worker(s) of {threads} thread(s), batches of {batch}"
