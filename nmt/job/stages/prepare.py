"""From the user's files to a tokenizer and ids in the cache."""

from contextlib import ExitStack

from nmt.config.settings import Direction
from nmt.corpus.test_sets import TestText
from nmt.job.preparation import CorpusFiles, awaits_download, find_files, prepare_corpus
from nmt.job.stage import Job, Stage
from nmt.system.console import log
from nmt.system.errors import UserError


class Prepare(Stage):
    after_a_stop = "The same command goes on from the last step of preparing that was finished."

    def is_due(self, job: Job) -> bool:
        if not job.is_dry_run:
            return True
        data = job.settings.data
        is_a_preset = data.is_download and job.settings.experiment  # it leaves nothing to plan
        return not (job.is_resumed or is_a_preset or awaits_download(data))

    def run(self, job: Job) -> None:
        with ExitStack() as scratch:
            finding = find_files(job.settings.data, job.inherited, dry_run=job.is_dry_run)
            files = scratch.enter_context(finding)
            job.fingerprints = files.fingerprints
            if job.is_resumed:
                _compare_with_first_text(job)
            if job.is_finished:
                log.info(f"The run in {job.run.path} is finished. A larger budget continues it.")
                return
            if job.later_test:
                job.test_sets = _later_sets(job, files)
                return
            job.prepared = prepare_corpus(
                files, job.settings, job.tokenizer, job.extended, job.reported
            )
            job.test_sets = {d.languages: d.test for d in job.prepared.directions}
            if job.is_dry_run:  # its cache entries are temporary, and the plan reads them
                job.cleanup.push(scratch.pop_all())


def _compare_with_first_text(job: Job) -> None:
    """The test set decides which pairs are trained on, so only a trained run may get another."""
    first = job.run.read_origin().corpus
    now = job.fingerprints
    changed = [split for split in first | now if now.get(split) != first.get(split)]
    if changed == ["test"] and job.is_trained and job.settings.data.test:
        job.later_test = now["test"]
        # The run's config goes on to describe its training.
        data = job.settings.data.model_copy(update={"test": job.run.read_settings().data.test})
        job.settings = job.settings.model_copy(update={"data": data})
    elif changed:
        once_trained = " Once it is trained, it takes other test sets." * (changed == ["test"])
        raise UserError(
            f"the run in {job.run.path} started with other text in data.{', data.'.join(changed)}. "
            f"Restore that to resume it, or set run_dir to start a new run.{once_trained}"
        )
    if job.is_finished and job.settings.train.test:
        job.is_finished = job.results.later_test == job.later_test


def _later_sets(job: Job, files: CorpusFiles) -> dict[Direction, TestText]:
    log.info(f"The run in {job.run.path} is trained, so only its test is done again.")
    return {
        direction.settings.directions[0]: TestText.read(
            dict(zip(direction.test_names, direction.corpora["test"], strict=True))
        )
        for direction in files.directions
        if direction.test_names
    }
