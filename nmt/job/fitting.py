"""Training a model: in this process, in one for each GPU, or as a rank under torchrun."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from nmt.config.settings import Settings
from nmt.corpus.overlap import SeenText
from nmt.device import Runtime, claim_gpu, is_out_of_memory, release_host_memory, tune_process
from nmt.job.initial_weights import start_at_frequencies, start_from
from nmt.job.mixing import Mix
from nmt.job.plugin_settings import plugin_checksums
from nmt.job.preparation import find_files, prepare_corpus
from nmt.models import build_model
from nmt.models.agreement import check_attention
from nmt.models.base import TranslationModel
from nmt.store.results import Results
from nmt.store.run_dir import RunDir
from nmt.system.console import log
from nmt.system.errors import RunError, UserError
from nmt.training.distributed import ProcessGroup, is_lost_contact
from nmt.training.freezing import choose_trained
from nmt.training.launch import count_gpus, count_processes, launch
from nmt.training.logging import MetricsLog
from nmt.training.loop import Trainer
from nmt.training.memory import OutOfMemory
from nmt.training.objectives import build_objective
from nmt.training.progress import Progress
from nmt.translation.attention import Inspection


@dataclass(frozen=True)
class TrainingJob:
    """All that a training process needs to be told."""

    settings: Settings
    run: RunDir
    mix: Mix
    inherited: SeenText  # by the run's parent and teachers
    spent_seconds: float = 0.0  # of the time budget, before the first step
    initial_weights: Path | None = None  # a model to start from


class WaitingRanks:
    """Under torchrun, the other ranks, which wait for rank 0 to prepare a job."""

    def __init__(self, group: ProcessGroup) -> None:
        self.group = group
        self.are_waiting = True

    def train(self, job: TrainingJob) -> Progress:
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
    job: TrainingJob | None
    while job := group.broadcast(None):
        if not all(map(Path.is_dir, job.mix.ids_folders)):  # this machine has a cache of its own
            with find_files(job.mix.data, job.inherited) as files:
                prepared = prepare_corpus(files, job.settings, job.mix.tokenizer)
            folders = [direction.ids_folder for direction in prepared.directions]
            # A folder's name is a hash of its content.
            if [folder.name for folder in folders] != [
                folder.name for folder in job.mix.ids_folders
            ]:
                raise UserError(
                    "this machine has other pairs than rank 0. Give all one data.cache_dir."
                )
            job = replace(job, mix=replace(job.mix, ids_folders=folders))
        _train(job, group)


def fit(job: TrainingJob, ranks: WaitingRanks | None) -> Results:
    """Train to the end of the budget, and leave the best weights in the run's `model/`."""
    settings = job.settings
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
    if job.mix.tokenizer.imported:
        release_host_memory()  # the later stages open the model again
    return progress.results(processes, settings.train.select_by)


def _launch(job: TrainingJob, processes: int) -> Progress:
    if any(name.startswith("__main__.") for name in plugin_checksums(job.settings)):
        raise UserError("other processes cannot import a part of __main__. Move it to a file.")
    while True:
        try:
            return launch(partial(_train, job), processes)
        except OutOfMemory:
            log.warning("Memory ran out. Resuming from a checkpoint with smaller micro-batches.")


def _train(job: TrainingJob, group: ProcessGroup) -> Progress:
    settings = job.settings
    run = job.run
    mix = job.mix
    tune_process()
    if group.world_size > 1:
        claim_gpu(settings.device, group.local_rank)
    runtime = Runtime.for_training(settings.device, settings.precision)
    runtime = runtime.within_range(settings.model, settings.precision)
    pairs = mix.open()
    counts = torch.from_numpy(pairs.target.token_counts(len(mix.tokenizer)))
    group.start_training(runtime.device)
    try:
        trainer = Trainer(
            settings,
            run,
            _initial_model(job, group, counts).to(runtime.device),
            mix.tokenizer,
            build_objective(settings.train, counts),
            pairs,
            mix.valid,
            MetricsLog(run, _draw_alignment, is_silent=group.rank > 0),
            runtime,
            group,
            mix.weights,
            mix.transform,
            job.spent_seconds,
            validates_first=job.initial_weights == run.parent,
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


def _initial_model(job: TrainingJob, group: ProcessGroup, counts: torch.Tensor) -> TranslationModel:
    """Only rank 0 reads initial weights. The other ranks copy its model."""
    vocab_size = len(job.mix.tokenizer)
    torch.manual_seed(job.settings.seed)
    model = build_model(job.settings.model, vocab_size)
    start_at_frequencies(model, counts)
    if job.initial_weights and group.rank == 0 and not any(job.run.checkpoints.glob("*.pt")):
        start_from(model, job.settings.model, job.initial_weights, job.mix.tokenizer)
    choose_trained(model, job.settings.train)
    check_attention(model, vocab_size)
    return model


def _draw_alignment(inspection: Inspection) -> bytes:
    from nmt.reports.plots import alignment_picture  # matplotlib is slow to import

    return alignment_picture(inspection)
