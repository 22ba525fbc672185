"""Training a prepared run: in this process, in one for each GPU, or as a rank under torchrun."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from nmt.config.settings import Settings
from nmt.data.id_store import EncodedPairs
from nmt.data.pairs import Pair
from nmt.device import Runtime
from nmt.errors import PieceTooLarge, RunError
from nmt.hardware import claim_gpu, is_out_of_memory, tune_process
from nmt.preparation import Prepared, found_files, prepare_corpus
from nmt.run_dir import RunDir
from nmt.tokenizer import Tokenizer
from nmt.training.averaging import average_snapshots
from nmt.training.launch import count_processes, run_as_team
from nmt.training.loop import Trainer
from nmt.training.progress import Progress
from nmt.training.team import Team, is_lost_contact

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """All that a training process needs to be told."""

    settings: Settings
    run: RunDir
    tokenizer: Tokenizer
    ids_folder: Path
    valid: list[Pair]


class Followers:
    """The other ranks under torchrun, which wait for the leader's job."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self.are_waiting = True

    def send(self, job: Job | None) -> None:
        if self.are_waiting:
            self.are_waiting = False
            self.team.from_leader(job)


@contextmanager
def leading(team: Team) -> Iterator[Followers]:
    """If the run is finished or refused, the followers are sent home."""
    followers = Followers(team)
    try:
        yield followers
    finally:
        followers.send(None)


def follow(team: Team) -> None:
    job: Job | None = team.from_leader(None)
    if job is None:
        return
    if not job.ids_folder.is_dir():  # this machine has a cache of its own
        with found_files(job.settings.data) as files:
            prepared = prepare_corpus(files, job.settings, job.tokenizer)
        job = replace(job, ids_folder=prepared.ids_folder)
    _train(job, team)


def fit(
    run: RunDir, settings: Settings, prepared: Prepared, followers: Followers | None
) -> dict[str, Any]:
    """Train to the end of the budget, leave the final weights in `model/`, and report on them."""
    valid = prepared.text.evaluation_pairs("valid")
    job = Job(settings, run, prepared.tokenizer, prepared.ids_folder, valid)
    processes = count_processes(settings)
    if followers:
        followers.send(job)
        progress = _train(job, followers.team)
    elif processes > 1:
        progress = _train_as_team(job, processes)
    else:
        progress = _train(job, Team())
    results = progress.results() | average_snapshots(run, settings, valid, progress.step)
    results["processes"] = processes
    results["valid"]["held_out"] = "valid" in prepared.text.summary.held_out
    if progress.parent and results["valid"]["bleu"] < progress.parent.bleu:
        log.warning("Fine-tuning lowered the validation BLEU. Keep the parent, or lower optim.lr.")
    return results


def _train_as_team(job: Job, processes: int) -> Progress:
    while True:
        try:
            return run_as_team(partial(_train, job), processes)
        except PieceTooLarge:
            log.warning("Memory ran out. Resuming from the last checkpoint in smaller pieces.")


def _train(job: Job, team: Team) -> Progress:
    settings = job.settings
    tune_process()
    if team.size > 1:
        claim_gpu(settings.device, team.local_rank)
    runtime = Runtime.for_training(settings.device, settings.precision)
    pairs = EncodedPairs.open(job.ids_folder)
    team.start_training(runtime.device)
    try:
        trainer = Trainer(settings, job.run, job.tokenizer, pairs, job.valid, runtime, team)
        if team.is_leader:  # only now is it sure that the run can go on
            job.run.retire_results()
            job.run.write_settings(settings)
        return trainer.train()
    except RuntimeError as error:
        if team.size > 1 and is_lost_contact(error):
            raise RunError(f"lost contact with another training process: {error}") from None
        if not is_out_of_memory(error):
            raise
        raise RunError(
            f"{runtime.device} ran out of memory outside a piece of an update. Free some "
            "and give the same command again, or start a new run with a smaller model."
        ) from None
