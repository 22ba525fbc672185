"""A worker of the decoding benchmark: CTranslate2 alone, with its fastest threads and batch."""

import os
from pathlib import Path

import ctranslate2
import sentencepiece

from scripts.bench.harness import given_job, timed, turns

job = given_job()
pieces = sentencepiece.SentencePieceProcessor(f"{job['model']}/tokenizer.model")
lines = Path(job["text"]).read_text(encoding="utf-8").splitlines()


def translate(translator: ctranslate2.Translator, batch: int, texts: list[str]) -> int:
    count = 0
    for start in range(0, len(texts), job["at_once"]):
        sources = pieces.encode(texts[start : start + job["at_once"]], out_type=str, num_threads=1)
        cap = int(max(map(len, sources)) * job["max_length_ratio"]) + job["max_extra_tokens"]
        results = translator.translate_batch(
            sources,
            beam_size=job["beam"],
            max_batch_size=batch,
            max_decoding_length=cap + 1,
        )
        count += len([pieces.decode(each.hypotheses[0]) for each in results])
    return count


def opened(threads: int) -> ctranslate2.Translator:
    workers = max(1, job["cores"] // threads) if job["at_once"] > 1 else 1
    return ctranslate2.Translator(
        job["model"], compute_type=job["type"], inter_threads=workers, intra_threads=threads
    )


def trial_seconds(setting: tuple[int, int]) -> float:
    translator = opened(setting[0])
    sample = lines[: max(len(lines) // 8, 128)]
    translate(translator, setting[1], sample[:8])
    with timed() as trial:
        translate(translator, setting[1], sample)
    return trial.seconds


os.environ.setdefault("CT2_USE_EXPERIMENTAL_PACKED_GEMM", "1")
thread_counts = [n for n in (1, 2, 4, 8, 16, 32) if n <= job["cores"]]
batches = (16, 32, 64, 128) if job["at_once"] > 1 else (1,)
threads, batch = min(((n, size) for n in thread_counts for size in batches), key=trial_seconds)
best = opened(threads)
for turn in turns():
    turn.amount = translate(best, batch, lines)
    turn.note = f"{best.num_translators} worker(s) of {threads} thread(s), batches of {batch}"
