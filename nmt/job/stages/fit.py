"""Training the model to the end of the budget."""

from nmt.job.mixing import mix_of
from nmt.job.stage import Job, Stage

_USUAL_SKIPS = 0.005  # fp16 skips about one update in 1,000, as it tries a larger loss scale


class Fit(Stage):
    def is_due(self, job: Job) -> bool:
        return not job.is_trained

    def run(self, job: Job) -> None:
        from nmt.job.fitting import TrainingJob, fit

        job.mix = mix_of(job.prepared, job.settings, job.synthetic)
        initial_weights = job.run.parent if job.settings.train.init_from else job.initial_weights
        training = TrainingJob(
            job.settings, job.run, job.mix, job.inherited, job.spent_seconds, initial_weights
        )
        job.results = fit(training, job.ranks)
        job.results.train_pairs = sum(len(direction.train) for direction in job.prepared.directions)

    def report(self, job: Job) -> list[str]:
        skipped = job.results.skipped_updates or 0
        if skipped <= _USUAL_SKIPS * job.results.steps:
            return []
        return [
            f"{skipped:,} of {job.results.steps:,} updates were skipped, because their gradient "
            "was not finite. So the scores are lower than these settings could give."
        ]
