"""Weights kept at regular steps, and their average (section 6.1 of the paper)."""

from pathlib import Path

from nmt.errors import UserError
from nmt.model_dir import StoredModel, Weights, read_weights, write_weights


class Snapshots:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def steps(self) -> list[int]:
        paths = self.folder.glob(f"step-{'[0-9]' * 9}.safetensors")
        return sorted(int(path.stem.removeprefix("step-")) for path in paths)

    def take(self, step: int, weights: Weights, keep: int) -> None:
        self.folder.mkdir(exist_ok=True)
        write_weights(self._path(step), weights)
        for old in self.steps()[:-keep]:
            self._path(old).unlink()

    def load_average(self, steps: list[int], stored: StoredModel) -> None:
        """Put the mean of these steps' weights into the model. One snapshot is read at a time."""
        mean: Weights = {}
        for count, step in enumerate(steps, start=1):
            for name, tensor in read_weights(self._path(step)).items():
                mean.setdefault(name, tensor).lerp_(tensor, 1 / count)
        try:
            stored.model.load_state_dict(mean)
        except RuntimeError:
            raise UserError(f"the snapshots in {self.folder} do not fit the run's model.") from None

    def _path(self, step: int) -> Path:
        return self.folder / f"step-{step:09d}.safetensors"


def describe_average(steps: list[int]) -> str:
    if len(steps) == 1:
        return f"the snapshot of step {steps[0]}"
    return f"average of {len(steps)} snapshots, steps {steps[0]} to {steps[-1]}"
