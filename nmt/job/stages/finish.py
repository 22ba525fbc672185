"""Storing the results and the card. The run's search settings become the model's defaults."""

import shlex
from dataclasses import replace

from nmt.config.options import Options
from nmt.corpus.overlap import SeenText, columns_of
from nmt.job.lineage import inherited_by, seen_by
from nmt.job.stage import Job, Stage
from nmt.job.stages.synthetic import method_for
from nmt.reports.model_card import TrainingText, model_card, plugin_options
from nmt.store.model_config import CONFIG, ModelConfig
from nmt.store.results import ValidScores
from nmt.store.scores import Overlap, Search


class Finish(Stage):
    def run(self, job: Job) -> None:
        run = job.run
        results = job.results
        directions = job.prepared.directions
        ModelConfig.of(job.settings, job.prepared.languages).write(run.model / CONFIG)
        results.valid.held_out = any("valid" in d.text.summary.held_out for d in directions)
        _add_conditions(results.valid, job, seen_by(run.model))
        if results.parent:
            _add_conditions(results.parent.valid, job, inherited_by(run))
        method = method_for(job.settings)
        text = TrainingText(
            [(direction.settings, direction.train.corpus_sizes) for direction in directions],
            method.description if method else "",
            job.prepared.tokenizer,
        )
        run.write_card(model_card(run, job.settings, text, results))
        run.write_results(results)
        run.write_settings(job.settings)

    def report(self, job: Job) -> list[str]:
        test = job.results.test
        is_multilingual = test.directions if test else job.settings.data.is_multilingual
        flags = _language_flags(ModelConfig.read(job.run.model / CONFIG)) if is_multilingual else []
        flags += plugin_options([ModelConfig.of(job.settings).architecture_values], as_loaded=True)
        note = job.settings.data.note
        return [
            f"To translate:\n  nmt translate {shlex.join([str(job.run.path), *flags])} -i FILE",
            *([note.strip()] if note else []),
        ]


def _add_conditions(valid: ValidScores, job: Job, seen: SeenText) -> None:
    """Add how the scores were made. A repeated test leaves the search as it was recorded."""
    settings = job.settings
    greedy = Options(beam=1, protect=False).over(settings.search)
    valid.search = valid.search or Search.of(greedy, "torch", settings.precision)
    valid.scoring = "lowercase-tokenized" if settings.train.valid_lowercase else None
    trained_on = replace(seen, sets=())
    sets = [columns_of(direction.valid) for direction in job.prepared.directions]
    valid.overlap = Overlap.summed([Overlap.of(columns, trained_on) for columns in sets])


def _language_flags(config: ModelConfig) -> list[str]:
    """What `nmt translate` needs to be told for the model's first direction."""
    first = zip(("source", "target"), config.all_directions[0], strict=True)
    return [f"--{side}-lang={code}" for side, code in first if not getattr(config, f"{side}_lang")]
