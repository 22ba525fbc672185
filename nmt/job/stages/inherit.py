"""What a new run takes over from its parent and its teachers."""

from nmt.job.fine_tuning import inherit_from_parent, parent_to_extend
from nmt.job.lineage import seen_by_parents
from nmt.job.pinning import with_commits
from nmt.job.stage import Job, Stage
from nmt.job.teachers import inherit_from_teachers
from nmt.store.card import notice_of_licence


class Inherit(Stage):
    def is_due(self, job: Job) -> bool:
        return job.settings.train.has_parents and not job.is_resumed

    def run(self, job: Job) -> None:
        request = with_commits(job.request)
        job.request, job.tokenizer = inherit_from_teachers(*inherit_from_parent(request))
        job.settings = job.request.settings
        job.extended = parent_to_extend(job.settings)
        if job.tokenizer:
            notice_of_licence(job.tokenizer)
        job.inherited = seen_by_parents(job.settings)
