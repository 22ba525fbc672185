"""The third stage: train in this process, in one for each GPU, or as a rank under torchrun."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from nmt.config.settings import Settings, TrainSettings
from nmt.device import Runtime, claim_gpu, is_out_of_memory, tune_process
from nmt.job.first_weights import start_from
from nmt.job.mixing import Mix
from nmt.job.prepare import History, find_files, prepare_corpus
from nmt.models import build_model
from nmt.store.model_config import ModelConfig
from nmt.store.model_dir import StoredModel
from nmt.store.run_dir import RunDir, TrainingResults
from nmt.system.console import log
from nmt.system.errors import RunError, UserError
from nmt.training.checkpoints import Snapshots, describe_average
from nmt.training.consistency import RDrop
from nmt.training.distributed import (
    ProcessGroup,
    count_gpus,
    count_processes,
    is_lost_contact,
    launch,
)
from nmt.training.logging import MetricsLog
from nmt.training.loop import Trainer
from nmt.training.loss import CrossEntropy, Objective
from nmt.training.memory import OutOfMemory
from nmt.training.schedule import Progress, Validation
from nmt.training.validation import Validator
from nmt.translation.attention import Inspection

_SAME_SCORE = 0.01  # validating again may round differently


@dataclass(frozen=True)
class Job:
    """All that a training process needs to be told."""

    settings: Settings
    run: RunDir
    mix: Mix
    history: History
    spent_seconds: float  # of the time budget, before the first step
    first_weights: Path | None  # a model to start from


class WaitingRanks:
    """Under torchrun, the other ranks, which wait for rank 0 to prepare a job."""

    def __init__(self, group: ProcessGroup) -> None:
        self.group, self.are_waiting = group, True

    def train(self, job: Job) -> Progress:
        self.are_waiting = False  # and after a failure or a stop, they will not wait again
        self.group.broadcast(job)
        progress = _train(job, self.group)
        self.are_waiting = True
        return progress

    def release(self) -> None:
        if self.are_waiting:
            self.group.broadcast(None)


def wait_and_train(group: ProcessGroup) -> None:
    """What each rank but the first does under torchrun."""
    job: Job | None
    while job := group.broadcast(None):
        if not all(map(Path.is_dir, job.mix.ids_folders)):  # this machine has a cache of its own
            with find_files(job.mix.data, history=job.history) as files:
                prepared = prepare_corpus(files, job.settings, job.mix.tokenizer)
            folders = [each.ids_folder for each in prepared.directions]
            # A folder's name is a hash of its content.
            if [each.name for each in folders] != [each.name for each in job.mix.ids_folders]:
                raise UserError(
                    "this machine has other pairs than rank 0. Give all one data.cache_dir."
                )
            job = replace(job, mix=replace(job.mix, ids_folders=folders))
        _train(job, group)


def build_objective(settings: TrainSettings) -> Objective:
    if settings.consistency:
        return RDrop(settings.label_smoothing, settings.consistency)
    return CrossEntropy(settings.label_smoothing)


def fit(
    run: RunDir,
    settings: Settings,
    mix: Mix,
    history: History,
    ranks: WaitingRanks | None,
    spent_seconds: float = 0,
    first_weights: Path | None = None,
) -> TrainingResults:
    """Train to the end of the budget, and leave the final weights in the run's `model/`."""
    job = Job(settings, run, mix, history, spent_seconds, first_weights)
    processes = count_processes(settings, settings.train.batch_tokens)
    if not (ranks or settings.train.processes) and processes < (gpus := count_gpus(settings)):
        log.info(
            f"Updates of {settings.train.batch_tokens:,} tokens keep only {processes} of the "
            f"{gpus} GPUs busy. To use more, set train.processes."
        )
    if ranks:
        progress = ranks.train(job)
    else:
        progress = _launch(job, processes) if processes > 1 else _train(job, ProcessGroup())
    results = progress.results(processes, settings.train.select_by)
    _average_snapshots(job, results)
    results.valid.held_out = mix.valid_is_held_out
    if progress.parent and results.valid.bleu < progress.parent.bleu:
        log.warning("Fine-tuning lowered the validation BLEU. Keep the parent, or lower optim.lr.")
    return results


def _launch(job: Job, processes: int) -> Progress:
    while True:
        try:
            return launch(partial(_train, job), processes)
        except OutOfMemory:
            log.warning("Memory ran out. Resuming from a checkpoint with smaller micro-batches.")


def _train(job: Job, group: ProcessGroup) -> Progress:
    settings, run, mix = job.settings, job.run, job.mix
    tune_process()
    if group.world_size > 1:
        claim_gpu(settings.device, group.local_rank)
    runtime = Runtime.for_training(settings.device, settings.precision)
    pairs = mix.open()
    group.start_training(runtime.device)
    try:
        torch.manual_seed(settings.seed)
        model = build_model(settings.model, len(mix.tokenizer)).to(runtime.device)
        live = StoredModel(ModelConfig.of(settings, list(mix.valid)), model, mix.tokenizer)
        if job.first_weights and group.rank == 0 and not any(run.checkpoints.glob("*.pt")):
            start_from(live, job.first_weights)  # other ranks copy rank 0
        objective = build_objective(settings.train)
        metrics = MetricsLog(run, _draw_alignment, is_silent=group.rank > 0)
        trainer = Trainer(
            settings,
            run,
            live,
            objective,
            pairs,
            mix.valid,
            metrics,
            runtime,
            group,
            mix.weights,
            mix.transform,
            job.spent_seconds,
        )
        if group.rank == 0:  # the checkpoint has loaded, so the old results can go
            run.retire_results()
            run.write_settings(settings)
        return trainer.train()
    except RuntimeError as error:
        if group.world_size > 1 and is_lost_contact(error):
            raise RunError(f"lost contact with another training process: {error}") from None
        if not is_out_of_memory(error):
            raise
        raise RunError(
            f"{runtime.device} ran out of memory, and smaller micro-batches would not help. Free "
            "some and give the same command again, or start a new run with a smaller model."
        ) from None


def _draw_alignment(inspection: Inspection) -> bytes:
    from nmt.reports.plots import alignment_picture  # matplotlib is slow to import

    return alignment_picture(inspection)


def _average_snapshots(job: Job, results: TrainingResults) -> None:
    """With `train.average_last`, the snapshots' mean replaces the best weights, unless worse."""
    settings, snapshots = job.settings, Snapshots(job.run.snapshots)
    steps = [step for step in snapshots.steps() if step <= results.steps]
    if len(steps) < settings.train.average_last:
        log.warning(
            f"train.average_last={settings.train.average_last}, but the run took {len(steps)} "
            f"snapshots: one every train.save_every={settings.train.save_every} steps."
        )
    if not (steps and settings.train.average_last):
        return
    # An extended run has search limits by now, which the other validations did not use.
    stored = replace(StoredModel.load(job.run.model), calibration=None)
    runtime = Runtime.for_training(settings.device, settings.precision)
    metric = settings.train.select_by
    validator = Validator(
        stored,
        job.mix.valid,
        runtime,
        ProcessGroup(),
        metric,
        lowercase=settings.train.valid_lowercase,
    )

    def validated() -> Validation:
        return validator.score(results.steps, list(map(validator.evaluate, validator.chunks)))[0]

    kept = validated() if results.resumed_from else None
    if kept and kept.rank(metric)[0] > results.valid.rank(metric)[0] + _SAME_SCORE:
        results.weights, results.valid = "average of snapshots before an extension", kept.scores
    snapshots.load_average(steps, stored)
    valid = validated()
    log.info(f"Validation of {describe_average(steps)}: {valid}")
    if settings.score.follows_a_paper or valid.rank(metric)[0] >= results.valid.rank(metric)[0]:
        stored.save(job.run.model)
        results.weights, results.valid = describe_average(steps), valid.scores
    else:
        log.info(f"That is worse than the weights that the run keeps: {results.weights}.")
