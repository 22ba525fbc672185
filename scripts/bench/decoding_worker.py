"""Our engine, from text to text, a turn at a time."""

from pathlib import Path

from nmt.device import tune_process
from nmt.engines.opening import open_model
from nmt.files import TextFile
from nmt.translator import Translator
from nmt.workers import chunked
from scripts.bench.turns import given_job, turns

job = given_job()
tune_process()
translator = Translator(*open_model(Path(job["model"]), "torch", "cpu", "fp32"))
search = translator.config.search.model_copy(update={"beam": job["beam"]})
lines = list(TextFile(job["text"], "utf-8"))

translator.translate(lines[: 1 + len(lines) // 20], search=search, split=False)
for turn in turns():
    for chunk in chunked(lines, job["at_once"]):
        turn.amount += len(translator.translate(chunk, search=search, split=False))
