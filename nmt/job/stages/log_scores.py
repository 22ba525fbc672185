"""The run's settings and final scores, for TensorBoard's view of hyperparameters."""

from nmt.config.request import values_of
from nmt.job.stage import Job, Stage


class LogScores(Stage):
    def run(self, job: Job) -> None:
        from nmt.training.logging import write_hyperparameters

        scores = {"valid/best_bleu": job.results.valid.bleu}
        if test := job.results.test:
            parts = {**(test.sets or {}), **(test.directions or {})}
            by_tag = {"test": test} | {f"test/{name}": part for name, part in parts.items()}
            for tag, part in by_tag.items():
                scores |= {f"{tag}/bleu": part.bleu, f"{tag}/chrf": part.chrf}
        write_hyperparameters(job.run, values_of(job.settings), scores, job.results.steps)
