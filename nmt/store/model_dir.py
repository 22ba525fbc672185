"""The model directory: all that translation needs, in a folder that can be moved alone."""

from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch

from nmt.models import build_model
from nmt.models.base import TranslationModel
from nmt.store.calibration import Calibration
from nmt.store.model_config import CONFIG, TOKENIZER, WEIGHTS, ModelConfig
from nmt.store.model_files import ModelFiles
from nmt.system.checksums import write_checked
from nmt.system.errors import UserError
from nmt.system.files import atomically
from nmt.text.tokenizer import Tokenizer

Weights = dict[str, torch.Tensor]


@dataclass(frozen=True)
class StoredModel:
    config: ModelConfig
    model: TranslationModel
    tokenizer: Tokenizer
    calibration: Calibration | None = None

    def save(self, folder: Path, weights: Weights | None = None) -> None:
        """Write the folder atomically, or if it exists, each file in it.

        `weights` is a copy to write instead of the model's own, which may be training meanwhile.
        """
        weights = weights or self.model.state_dict()
        if (folder / CONFIG).exists():
            self._write(folder, weights)
            return
        with atomically(folder) as partial:
            partial.mkdir()
            self._write(partial, weights)

    def _write(self, folder: Path, weights: Weights) -> None:
        write_weights(folder / WEIGHTS, weights)
        write_checked(folder / TOKENIZER, self.tokenizer.model)
        if self.calibration:
            self.calibration.write(folder)
        self.config.write(folder / CONFIG)

    @classmethod
    def load(cls, path: Path) -> "StoredModel":
        """Open a model directory, or a run's, on the CPU and in evaluation mode."""
        return cls.of(ModelFiles.read(path))

    @classmethod
    def of(cls, files: ModelFiles) -> "StoredModel":
        config, tokenizer, path = files.config, files.tokenizer, files.folder / WEIGHTS
        with torch.random.fork_rng(devices=[]):
            model = build_model(config.architecture, len(tokenizer))
        try:
            model.load_state_dict(_parse_weights(files.weights, path))
        except RuntimeError:
            raise UserError(f"{path} does not fit {CONFIG} and {TOKENIZER}.") from None
        if not all(parameter.isfinite().all() for parameter in model.parameters()):
            raise UserError(f"{path} is damaged: some weights are not numbers.")
        return cls(config, model.eval(), tokenizer, files.calibration)


def write_weights(path: Path, weights: Weights) -> None:
    write_checked(
        path, safetensors.torch.save({name: each.cpu() for name, each in weights.items()})
    )


def read_weights(path: Path) -> Weights:
    return _parse_weights(path.read_bytes(), path)


def _parse_weights(content: bytes, path: Path) -> Weights:
    try:
        return safetensors.torch.load(content)
    except safetensors.SafetensorError as error:
        raise UserError(f"{path} is damaged: {error}") from None
