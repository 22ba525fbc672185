"""Writing a new run's directory, or what a resumed one lacks."""

from dataclasses import replace

from nmt.corpus.overlap import SeenText
from nmt.job.fine_tuning import parents_test_set
from nmt.job.lineage import inherited_by, seen_by, seen_in_run
from nmt.job.plugin_settings import plugin_checksums
from nmt.job.stage import Job, Stage
from nmt.store.run_dir import Origin
from nmt.store.seen_text import write_seen


class Start(Stage):
    def is_due(self, job: Job) -> bool:
        return not (job.is_finished or (job.is_resumed and job.run.seen.exists()))

    def run(self, job: Job) -> None:
        if job.later_test:
            write_seen(job.run.seen, seen_by(job.run.model))
            return
        if job.is_resumed:
            seen = SeenText.joined([seen_in_run(job.prepared), inherited_by(job.run)])
            is_complete = seen.is_complete and not job.run.read_origin().pairs_may_differ
            write_seen(job.run.seen, replace(seen, is_complete=is_complete))
            return
        settings = job.settings
        has_parents = settings.train.has_parents
        complete = replace(job.request, settings=settings)
        origin = Origin(
            named=sorted(job.request.named),
            chosen=sorted(complete.given.keys() - job.request.given.keys()),
            corpus=job.fingerprints,
            plugins=plugin_checksums(settings),
            inherited=job.inherited.fingerprint if has_parents else None,
            plan=job.plan,
        )
        job.run.start(
            settings,
            job.prepared.tokenizer,
            origin,
            drops=[
                direction.ids_folder / job.run.dropped.name for direction in job.prepared.directions
            ],
            parent_test=parents_test_set(settings),
            seen=SeenText.joined([seen_in_run(job.prepared), job.inherited]),
            inherited=job.inherited if has_parents else None,
        )
