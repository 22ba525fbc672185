"""Storing the results and the card. The run's search settings become the model's defaults."""

from dataclasses import replace

from nmt.config.options import Options
from nmt.corpus.overlap import SeenText, columns_of
from nmt.job.lineage import inherited_by, seen_by
from nmt.job.stage import Job, Stage
from nmt.job.stages.synthetic import method_for
from nmt.reports.model_card import data_lines, model_card, stored_data_lines
from nmt.store.model_config import CONFIG, ModelConfig
from nmt.store.results import ValidScores
from nmt.store.scores import Overlap, Search


class Finish(Stage):
    def run(self, job: Job) -> None:
        run = job.run
        results = job.results
        config = ModelConfig.of(job.settings, job.directions)
        config.write(run.model / CONFIG)
        if job.is_prepared:
            directions = job.prepared.directions
            results.valid.held_out = any("valid" in d.text.summary.held_out for d in directions)
            _add_conditions(results.valid, job, seen_by(run.model))
            if results.parent:
                _add_conditions(results.parent.valid, job, inherited_by(run))
        run.write_card(model_card(run, job.settings, config, _data_lines(job), results))
        run.write_results(results)
        run.write_settings(job.settings)


def _data_lines(job: Job) -> list[str]:
    if not job.is_prepared:
        return stored_data_lines(job.run)
    method = method_for(job.settings)
    sizes = [(d.settings, d.train.corpus_sizes) for d in job.prepared.directions]
    return list(data_lines(job.run, job.settings, sizes, method.description if method else ""))


def _add_conditions(valid: ValidScores, job: Job, seen: SeenText) -> None:
    """Add how the scores were made. A repeated test leaves the search as it was recorded."""
    settings = job.settings
    greedy = Options(beam=1, protect=False).over(settings.search)
    valid.search = valid.search or Search.of(greedy, "torch", settings.precision)
    valid.scoring = "lowercase-tokenized" if settings.train.valid_lowercase else None
    trained_on = replace(seen, sets=())
    sets = [columns_of(direction.valid) for direction in job.prepared.directions]
    valid.overlap = Overlap.summed([Overlap.of(columns, trained_on) for columns in sets])
