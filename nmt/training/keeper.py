"""What a run keeps on disk, and how it finds its way back. Only the leader touches the files."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from torch import Tensor

from nmt.config.settings import TrainSettings
from nmt.errors import RunError, UserError
from nmt.model_config import WEIGHTS
from nmt.model_dir import StoredModel, read_weights
from nmt.run_dir import RunDir
from nmt.training.checkpoints import load_checkpoint, save_checkpoint
from nmt.training.progress import Progress
from nmt.training.schedule import Leg
from nmt.training.snapshots import Snapshots
from nmt.training.team import Team
from nmt.training.update import Updater

log = logging.getLogger(__name__)


class Keeper:
    def __init__(
        self, run: RunDir, settings: TrainSettings, live: StoredModel, updater: Updater, team: Team
    ) -> None:
        self.run, self.settings, self.team = run, settings, team
        self.live, self.updater = live, updater
        self._writing: Future[None] | None = None

    def save(self, progress: Progress) -> None:
        """Copy the state, and write it while training goes on: the big model's is gigabytes."""
        if self.team.is_leader:
            self.finish_writing()
            state = _on_host(self.updater.state_dict())
            # The thread must end with its write. While its OpenMP workers live, there are more
            # than cores, so training's own sleep between operations, at half the speed.
            writer = ThreadPoolExecutor(1, "writer")
            self._writing = writer.submit(self._write, progress.model_copy(deep=True), state)
            writer.shutdown(wait=False)

    def finish_writing(self) -> None:
        """Wait for the last save, and raise its error if it had one."""
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def restore(self) -> Progress:
        budget = self.settings.max_steps, self.settings.max_minutes
        state = self._from_leader(self._last_state() if self.team.is_leader else None, depth=2)
        if state is None:
            return self._start(Progress(leg=Leg(*budget)))
        self.updater.load_state_dict(state)
        progress = Progress.model_validate(state["progress"])
        progress.resumed_from.append(progress.step)
        progress.set_budget(*budget)
        if self.team.is_leader:
            self._keep_weights(progress, state["weights"])
        log.info(f"Resuming from step {progress.step:,}.")
        return progress

    def _start(self, progress: Progress) -> Progress:
        if self.settings.init_from:
            weights = read_weights(self.run.parent / WEIGHTS) if self.team.is_leader else None
            self.live.model.load_state_dict(self._from_leader(weights, depth=1))
            progress.validated_step = -1  # so that the parent is validated, as step 0
        return progress

    def _last_state(self) -> dict[str, Any] | None:
        state = load_checkpoint(self.run.checkpoints)
        if state is None and self.run.model.exists():
            raise UserError(
                f"{self.run.checkpoints} is empty, so the run cannot go on. Its model is "
                "untouched. To train again, choose a new run_dir."
            )
        return state

    def _from_leader(self, value: Any, depth: int) -> Any:
        """Send the state a parameter at a time. In one piece, each process would hold it thrice."""
        keys = self.team.from_leader(list(value) if depth and isinstance(value, dict) else None)
        if keys is None:
            return self.team.from_leader(value)
        return {key: self._from_leader(value and value[key], depth - 1) for key in keys}

    def _write(self, progress: Progress, state: dict[str, Any]) -> None:
        if not all(weight.isfinite().all() for weight in state["weights"].values()):
            raise RunError(
                f"at step {progress.step:,} some weights are no longer numbers, so they are not "
                "saved. Start a new run with a lower optim.lr."
            )
        content = {"progress": progress.model_dump(), **state}
        save_checkpoint(self.run.checkpoints, progress.step, content)
        self._keep_weights(progress, state["weights"])

    def _keep_weights(self, progress: Progress, weights: dict[str, Tensor]) -> None:
        """This follows the checkpoint, so that after a kill between the two it can be redone."""
        step, settings = progress.step, self.settings
        if progress.best and progress.best.step == step:
            self.live.save(self.run.model, weights)
        # At these steps alone, so that a stop never changes the average.
        if settings.average_last and step and step % settings.save_every == 0:
            Snapshots(self.run.snapshots).take(step, weights, settings.average_last)


def _on_host(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _on_host(value) for key, value in state.items()}
    return state.to("cpu", copy=True) if isinstance(state, Tensor) else state
