from pydantic import BaseModel

from nmt.job import pipeline
from nmt.job.stage import Stage


class Count(BaseModel):
    steps: int


class CountSteps(Stage):
    def run(self, job):
        job.run.write_record("results", Count(steps=job.results.steps))

    def report(self, job):
        return [f"Counted {job.run.read_record('results', Count).steps}."]


def test_a_new_stage_is_one_class_and_one_line(nmt, tiny_run, monkeypatch):
    *earlier, finish = pipeline.STAGES
    monkeypatch.setattr(pipeline, "STAGES", [*earlier, CountSteps(), finish])
    command = "train", *tiny_run, "train.test=false"
    for steps in (1, 1, 2):
        assert f"Counted {steps}." in nmt(*command, f"train.max_steps={steps}").out
