"""Taking up a run that an earlier command has started."""

from nmt.config.request import extends_budget, resumed_settings
from nmt.job.lineage import stored_inheritance
from nmt.job.pinning import with_stored_commits
from nmt.job.plugin_settings import check_parts, plugin_checksums
from nmt.job.stage import Job, Stage
from nmt.system.checksums import write_checked
from nmt.system.console import log


class Resume(Stage):
    def is_due(self, job: Job) -> bool:
        return job.run.is_started

    def run(self, job: Job) -> None:
        run = job.run
        if run.verify(job.request.files) and not job.is_dry_run:  # the user has edited it
            write_checked(run.config, run.config.read_bytes())
        origin = run.read_origin()
        stored = run.read_settings()
        job.request = with_stored_commits(job.request, stored)
        job.settings = resumed_settings(stored, origin.named, job.request, str(run.path))
        check_parts(job.settings)
        job.is_resumed = True
        job.tokenizer = run.read_tokenizer()
        job.inherited = stored_inheritance(run)
        now = plugin_checksums(job.settings)
        if changed := [name for name in now if now[name] != origin.plugins.get(name, now[name])]:
            log.warning(
                f"The code of {', '.join(changed)} has changed since the run in {run.path} "
                "started. To train with the new code from the start, set a new run_dir."
            )
        results = run.read_results()
        if not results:
            return
        spent = results.steps, results.seconds / 60, results.epochs
        if extends_budget(stored.train, job.settings.train, spent):
            return
        job.results = results
        job.is_trained = True
        lacks_its_test = job.settings.train.test and not results.test
        is_scored_alike = (job.settings.search, job.settings.score) == (stored.search, stored.score)
        job.is_finished = is_scored_alike and not lacks_its_test
        train = stored.train.model_copy(update={"test": job.settings.train.test})
        job.settings = job.settings.model_copy(update={"train": train})
