"""A worker of the engines benchmark: the whole command on a file, or one sentence at a time."""

from nmt import Translator
from nmt.cli import main
from nmt.system.text_file import TextFile
from scripts.bench.harness import given_job, turns

job = given_job()
lines = list(TextFile(job["text"], "utf-8"))

if job["at_once"] == 1:
    translator = Translator.load(job["model"], **job["options"])
    for turn in turns():
        turn.amount = sum(len(translator.translate([line])) for line in lines)
else:
    flags = [f"--{name}={value}" for name, value in job["options"].items()]
    for turn in turns():
        if main(["translate", job["model"], "-i", job["text"], "-o", f"{job['text']}.out", *flags]):
            raise SystemExit(1)
        turn.amount = len(lines)
