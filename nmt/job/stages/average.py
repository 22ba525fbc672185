"""With `train.average_last`, the snapshots' mean replaces the best weights, unless it is worse."""

from nmt.job.stage import Job, Stage
from nmt.store.stored_model import StoredModel
from nmt.system.console import log

_SAME_SCORE = 0.01  # validating again may round differently


class Average(Stage):
    def is_due(self, job: Job) -> bool:
        return job.settings.train.average_last > 0 and not job.is_trained

    def run(self, job: Job) -> None:
        from nmt.training.snapshots import Snapshots

        train = job.settings.train
        steps = [step for step in Snapshots(job.run.snapshots).steps() if step <= job.results.steps]
        if len(steps) < train.average_last:
            log.warning(
                f"train.average_last={train.average_last}, but the run took {len(steps)} "
                f"snapshots: one every train.save_every={train.save_every} steps."
            )
        if steps:
            _average(job, steps)


def _average(job: Job, steps: list[int]) -> None:
    from nmt.device import Runtime
    from nmt.store.saving import save_model
    from nmt.store.weights import load_network
    from nmt.training.distributed import ProcessGroup
    from nmt.training.snapshots import Snapshots, describe_average
    from nmt.training.validation import Validator

    settings = job.settings
    results = job.results
    metric = settings.train.select_by
    stored = StoredModel.read(job.run.model)
    model = load_network(stored)
    runtime = Runtime.for_training(settings.device, settings.precision)
    validator = Validator(
        model,
        stored.config,
        stored.tokenizer,
        job.mix.valid,
        runtime,
        ProcessGroup(),
        settings.train,
    )
    if results.resumed_from:
        kept = validator.validate(results.steps)
        if kept.rank(metric)[0] > results.valid.rank(metric)[0] + _SAME_SCORE:
            results.weights = "average of snapshots before an extension"
            results.valid = kept.scores
    Snapshots(job.run.snapshots).load_average(steps, model)
    valid = validator.validate(results.steps)
    log.info(f"Validation of {describe_average(steps)}: {valid}")
    if settings.score.follows_a_paper or valid.rank(metric)[0] >= results.valid.rank(metric)[0]:
        save_model(job.run.model, stored.config, stored.tokenizer, model.state_dict())
        results.weights = describe_average(steps)
        results.valid = valid.scores
    else:
        log.info(f"That is worse than the weights that the run keeps: {results.weights}.")
