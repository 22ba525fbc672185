"""Weights kept at regular steps, to be averaged (section 6.1 of the paper)."""

from pathlib import Path

from torch import nn

from nmt.store.saving import Weights, write_weights
from nmt.store.weights import read_weights
from nmt.system.checksums import remove_checked, verify
from nmt.system.errors import UserError


class Snapshots:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def steps(self) -> list[int]:
        paths = self.folder.glob(f"step-{'[0-9]' * 9}.safetensors")
        return sorted(int(path.stem.removeprefix("step-")) for path in paths)

    def take(self, step: int, weights: Weights) -> None:
        self.folder.mkdir(exist_ok=True)
        write_weights(self._path(step), weights)

    def keep_last(self, count: int, until: int) -> None:
        """Later snapshots are from steps that a kill has undone, so they are removed too."""
        kept = [step for step in self.steps() if step <= until][-count:]
        for step in set(self.steps()) - set(kept):
            remove_checked(self._path(step))

    def load_average(self, steps: list[int], model: nn.Module) -> None:
        """Put the mean of these steps' weights into the model. One snapshot is read at a time."""
        verify(self.folder)
        mean: Weights = {}
        for count, step in enumerate(steps, start=1):
            for name, tensor in read_weights(self._path(step)).items():
                if name in mean and tensor.is_floating_point():
                    mean[name].lerp_(tensor, 1 / count)
                else:
                    mean[name] = tensor
        try:
            model.load_state_dict(mean)
        except RuntimeError:
            raise UserError(f"the snapshots in {self.folder} do not fit the run's model.") from None

    def _path(self, step: int) -> Path:
        return self.folder / f"step-{step:09d}.safetensors"


def describe_average(steps: list[int]) -> str:
    if len(steps) == 1:
        return f"the snapshot of step {steps[0]}"
    return f"average of {len(steps)} snapshots, steps {steps[0]} to {steps[-1]}"
