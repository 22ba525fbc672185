"""Training the model to the end of the budget."""

from nmt.job.mixing import mix_of
from nmt.job.stage import Job, Stage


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
