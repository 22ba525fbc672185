"""The end of the report: what the model is good for, what would help, and how to use it."""

import shlex

from nmt.job.stage import Job, Stage
from nmt.reports.model_card import plugin_options
from nmt.reports.verdict import next_steps, seems_useless, verdict
from nmt.store.model_config import CONFIG, ModelConfig


class Verdict(Stage):
    def run(self, job: Job) -> None:
        """It has only a report."""

    def report(self, job: Job) -> list[str]:
        run = job.run
        results = job.results
        is_pretrained = run.read_tokenizer().imported is not None
        advice = next_steps(results, run.read_metrics(), is_pretrained)
        heading = "To see for yourself:" if seems_useless(results) else "To translate:"
        note = job.settings.data.note
        return [
            *([note.strip()] if note else []),
            "\n".join([*verdict(results), *advice]),
            f"{heading}\n  nmt translate {shlex.join([str(run.path), *_flags(job)])} -i FILE",
        ]


def _flags(job: Job) -> list[str]:
    """What `nmt translate` needs to be told for the model's first direction."""
    flags = []
    if job.settings.data.is_multilingual:
        config = ModelConfig.read(job.run.model / CONFIG)
        first = zip(("source", "target"), config.all_directions[0], strict=True)
        flags = [f"--{s}-lang={code}" for s, code in first if not getattr(config, f"{s}_lang")]
    architecture = ModelConfig.of(job.settings).architecture_values
    return flags + plugin_options([architecture], as_loaded=True)
