"""What training writes to disk: checkpoints to resume from, the best model, and snapshots.

A checkpoint has its checksum in its file name, so one atomic rename stores both.
"""

import pickle
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from nmt.config.settings import TrainSettings
from nmt.store import migrations
from nmt.store.run_dir import RunDir
from nmt.store.saving import Weights
from nmt.store.weights import are_finite
from nmt.system.checksums import checksum_of
from nmt.system.console import log
from nmt.system.errors import RunError, UserError
from nmt.system.files import PARTIAL_PREFIX, atomically, check_format_version
from nmt.system.memory import available_bytes
from nmt.training.distributed import ProcessGroup
from nmt.training.freezing import merged
from nmt.training.progress import Phase, Progress, Spent
from nmt.training.snapshots import Snapshots
from nmt.training.update import Updater

FORMAT_VERSION = 2
_KEPT = 2
_SHARE_FOR_A_COPY = 0.1  # of the free memory


@dataclass
class Checkpointer:
    """Every process restores the run, but only rank 0 reads and writes its files."""

    run: RunDir
    settings: TrainSettings
    save_model: Callable[[Weights], None]  # writes the run's model directory
    updater: Updater
    group: ProcessGroup
    _writing: Future[None] | None = None

    def save(self, progress: Progress) -> None:
        if self.group.rank == 0:
            write = partial(self._write, progress.model_copy(deep=True))
            self._start_writing(write, self.updater.state_dict())

    def take_snapshot(self, step: int) -> None:
        """Write the weights alone, if a snapshot is due. `save` takes one too."""
        if self.group.rank == 0 and self._snapshot_is_due(step):
            self._start_writing(
                partial(self._write_snapshot, step), self.updater.model.state_dict()
            )

    def _start_writing(self, write: Callable[[Any], None], state: dict[str, Any]) -> None:
        """Write a copy in a thread while training goes on, or without room for one, write now."""
        self.finish_writing()
        if _bytes_in(state) > _SHARE_FOR_A_COPY * available_bytes():
            write(state)
            return
        # The thread must exit after its write. While its OpenMP workers exist, there are more
        # workers than cores, and training runs at half its speed.
        writer = ThreadPoolExecutor(1, "writer")
        self._writing = writer.submit(write, _on_host(state))
        writer.shutdown(wait=False)

    def finish_writing(self) -> None:
        """Wait for the last save, and raise its error if it had one."""
        writing = self._writing
        self._writing = None
        if writing:
            writing.result()

    def restore(self, spent_seconds: float = 0.0) -> Progress:
        state = self._broadcast(self._last_state() if self.group.rank == 0 else None, depth=2)
        if state is None:
            phase = Phase.starting(self.settings, Spent(0, spent_seconds, 0))
            return Progress(phase=phase, seconds=spent_seconds)
        self.updater.load_state_dict(state)
        progress = Progress.model_validate(state["progress"])
        progress.resumed_from.append(progress.step)
        progress.set_budget(self.settings)
        if self.group.rank == 0:
            self._keep_weights(progress, state["weights"])
        log.info(f"Resuming from step {progress.step:,}.")
        return progress

    def _last_state(self) -> dict[str, Any] | None:
        state = load_checkpoint(self.run.checkpoints)
        if state is None and self.run.model.exists():
            raise UserError(
                f"{self.run.checkpoints} is empty, so the run cannot go on. Its model is "
                "untouched. To train again, choose a new run_dir."
            )
        return state

    def _broadcast(self, value: Any, depth: int) -> Any:
        """Broadcast nested dictionaries item by item. Sent whole, they take thrice the memory."""
        keys = self.group.broadcast(list(value) if depth and isinstance(value, dict) else None)
        if keys is None:
            return self.group.broadcast(value)
        return {key: self._broadcast(value and value[key], depth - 1) for key in keys}

    def _write(self, progress: Progress, state: dict[str, Any]) -> None:
        _check_finite(state["weights"], progress.step)
        content = {"progress": progress.model_dump(), **state}
        save_checkpoint(self.run.checkpoints, progress.step, content)
        self._keep_weights(progress, state["weights"])

    def _keep_weights(self, progress: Progress, weights: dict[str, Tensor]) -> None:
        """Write the best model and a snapshot, if due. After a kill, `restore` does it again."""
        step = progress.step
        settings = self.settings
        if progress.best and progress.best.step == step:
            self.save_model(merged(weights))
        if self._snapshot_is_due(step):
            self._write_snapshot(step, weights)
        if settings.average_last:  # only at a checkpoint, since the run may resume from it
            Snapshots(self.run.snapshots).keep_last(settings.average_last, until=step)

    def _snapshot_is_due(self, step: int) -> bool:
        """Snapshots are taken at these steps alone, so that a stop never changes the average."""
        return bool(self.settings.average_last and step and step % self.settings.save_every == 0)

    def _write_snapshot(self, step: int, weights: Weights) -> None:
        _check_finite(weights, step)
        Snapshots(self.run.snapshots).take(step, merged(weights))


def _check_finite(weights: Weights, step: int) -> None:
    if not are_finite(weights.values()):
        raise RunError(
            f"at step {step:,} some weights are no longer numbers, so they are not saved. "
            "Start a new run with a lower optim.lr."
        )


def _bytes_in(state: Any) -> int:
    if isinstance(state, dict | list | tuple):
        return sum(map(_bytes_in, state.values() if isinstance(state, dict) else state))
    return state.nbytes if isinstance(state, Tensor) else 0


def _on_host(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _on_host(value) for key, value in state.items()}
    if isinstance(state, list | tuple):
        return type(state)(map(_on_host, state))
    return state.to("cpu", copy=True) if isinstance(state, Tensor) else state


def save_checkpoint(folder: Path, step: int, state: dict[str, Any]) -> None:
    folder.mkdir(exist_ok=True)
    unnamed = folder / f"{PARTIAL_PREFIX}step-{step:09d}"  # until its checksum is known
    with atomically(unnamed) as partial, partial.open("wb") as file:
        try:
            torch.save({"format_version": FORMAT_VERSION, **state}, file)
        except RuntimeError as error:  # torch hides a full disk's error behind one of its own
            raise error.__context__ or error from None
    path = unnamed.replace(folder / f"step-{step:09d}-{_checksum(unnamed)}.pt")
    earlier = [other for other in _newest_first(folder) if int(other.name.split("-")[1]) < step]
    for outdated in set(_newest_first(folder)) - {path, *earlier[: _KEPT - 1]}:
        outdated.unlink()


def load_checkpoint(folder: Path) -> dict[str, Any] | None:
    """The newest state that is whole, or None if none was ever saved."""
    paths = _newest_first(folder)
    for skipped, path in enumerate(paths):
        if not path.stem.endswith(_checksum(path)):
            log.warning(f"The checkpoint {path} is damaged, so it is skipped.")
            continue
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError:
            raise UserError(f"{path} holds more than tensors and data; it is not opened.") from None
        check_format_version(state.get("format_version"), FORMAT_VERSION, path)
        for damaged in paths[:skipped]:  # or it would count as one of the two that are kept
            damaged.replace(damaged.with_suffix(".damaged"))
        return migrations.checkpoint(state)
    if paths:
        raise UserError(f"every checkpoint in {folder} is damaged. Start afresh in a new run_dir.")
    return None


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"step-{'[0-9]' * 9}-*.pt"), reverse=True)


def _checksum(path: Path) -> str:
    return checksum_of(path)[:16]
