"""What a run keeps on disk, and how it finds its way back. Only the leader touches the files."""

import logging
from dataclasses import dataclass
from typing import Any

from nmt.config.settings import TrainSettings
from nmt.errors import UserError
from nmt.model_dir import StoredModel
from nmt.run_dir import RunDir
from nmt.training.checkpoints import load_checkpoint, save_checkpoint
from nmt.training.progress import Progress
from nmt.training.schedule import Leg
from nmt.training.snapshots import Snapshots
from nmt.training.team import Team
from nmt.training.update import Updater

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Keeper:
    run: RunDir
    settings: TrainSettings
    live: StoredModel
    updater: Updater
    team: Team

    def save(self, progress: Progress) -> None:
        if self.team.is_leader:
            state = {"progress": progress.model_dump(), **self.updater.state_dict()}
            save_checkpoint(self.run.checkpoints, progress.step, state)
            self._keep_weights(progress)

    def restore(self) -> Progress:
        budget = self.settings.max_steps, self.settings.max_minutes
        state = self.team.from_leader(self._last_state() if self.team.is_leader else None)
        if state is None:
            return Progress(leg=Leg(*budget))
        self.updater.load_state_dict(state)
        progress = Progress.model_validate(state["progress"])
        progress.resumed_from.append(progress.step)
        progress.set_budget(*budget)
        if self.team.is_leader:
            self._keep_weights(progress)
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

    def _keep_weights(self, progress: Progress) -> None:
        """This follows the checkpoint, so that after a kill between the two it can be redone."""
        step, settings = progress.step, self.settings
        if progress.best and progress.best.step == step:
            self.live.save(self.run.model)
        # At these steps alone, so that a stop never changes the average.
        if settings.average_last and step and step % settings.save_every == 0:
            Snapshots(self.run.snapshots).take(step, self.live.model, settings.average_last)
