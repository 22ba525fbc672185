"""A worker of the decoding benchmark: our torch engine, from text to text."""

from nmt import Translator
from nmt.device import tune_process
from nmt.system.text_file import TextFile
from nmt.system.workers import chunked
from scripts.bench.harness import given_job, turns

job = given_job()
tune_process()
translator = Translator.load(job["model"], device="cpu", precision="fp32", engine="torch")
lines = list(TextFile(job["text"], "utf-8"))

for turn in turns():
    for chunk in chunked(lines, job["at_once"]):
        turn.amount += len(translator.translate(chunk, beam=job["beam"], split=False))
