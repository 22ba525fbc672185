"""From the user's files to a tokenizer and ids in the cache."""

from contextlib import ExitStack

from nmt.job.preparation import awaits_download, find_files, prepare_corpus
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
                _check_corpus_is_unchanged(job)
            if job.is_finished:
                log.info(f"The run in {job.run.path} is finished. A larger budget continues it.")
                return
            job.prepared = prepare_corpus(files, job.settings, job.tokenizer, job.extended)
            if job.is_dry_run:  # its cache entries are temporary, and the plan reads them
                job.cleanup.push(scratch.pop_all())


def _check_corpus_is_unchanged(job: Job) -> None:
    first = job.run.read_origin().corpus
    now = job.fingerprints
    if changed := [split for split in first | now if now.get(split) != first.get(split)]:
        raise UserError(
            f"the run in {job.run.path} started with other text in data.{', data.'.join(changed)}. "
            "Restore that to resume it, or set run_dir to start a new run."
        )
