"""The model directory: all that translation needs, in a folder that can be moved alone."""

from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from pydantic import ValidationError

from nmt.config.settings import (
    Preprocessing,
    SearchSettings,
    Section,
    Settings,
    TransformerSettings,
)
from nmt.config.values import describe_problem
from nmt.errors import UserError
from nmt.files import atomically, check_format_version, read_json, write_bytes, write_json
from nmt.models import build_model
from nmt.models.interface import TranslationModel
from nmt.tokenizer import Tokenizer

FORMAT_VERSION = 1
CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.model"

Weights = dict[str, torch.Tensor]


class ModelConfig(Section):
    format_version: int = FORMAT_VERSION
    source_lang: str
    target_lang: str
    architecture: TransformerSettings
    preprocessing: Preprocessing  # besides `normalise`, which all text passes
    search: SearchSettings

    @classmethod
    def of(cls, settings: Settings) -> "ModelConfig":
        return cls(
            source_lang=settings.data.source_lang,
            target_lang=settings.data.target_lang,
            architecture=settings.model,
            preprocessing=settings.data.preprocessing,
            search=settings.search,
        )


@dataclass(frozen=True)
class StoredModel:
    config: ModelConfig
    model: TranslationModel
    tokenizer: Tokenizer

    def save(self, folder: Path, weights: Weights | None = None) -> None:
        """The folder appears whole, and later saves replace each file whole.

        `weights` is a copy to write in place of the model's, which may be training meanwhile.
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
        write_bytes(folder / TOKENIZER, self.tokenizer.model)
        write_json(folder / CONFIG, self.config.model_dump(mode="json"))

    @classmethod
    def load(cls, path: Path) -> "StoredModel":
        """Open a model directory, or a run's, on the CPU and in evaluation mode."""
        folder = _find_model_folder(path)
        config = _read_config(folder / CONFIG)
        tokenizer = Tokenizer.load(folder / TOKENIZER)
        with torch.random.fork_rng(devices=[]):
            model = build_model(config.architecture, len(tokenizer))
        try:
            model.load_state_dict(read_weights(folder / WEIGHTS))
        except RuntimeError:
            raise UserError(f"{folder / WEIGHTS} does not fit {CONFIG} and {TOKENIZER}.") from None
        if not all(parameter.isfinite().all() for parameter in model.parameters()):
            raise UserError(f"{folder / WEIGHTS} is damaged: some weights are not numbers.")
        return cls(config, model.eval(), tokenizer)


def write_weights(path: Path, weights: Weights) -> None:
    write_bytes(path, safetensors.torch.save({name: each.cpu() for name, each in weights.items()}))


def read_weights(path: Path) -> Weights:
    try:
        return safetensors.torch.load(path.read_bytes())
    except safetensors.SafetensorError as error:
        raise UserError(f"{path} is damaged: {error}") from None


def _find_model_folder(path: Path) -> Path:
    if not path.is_dir():
        raise UserError(f"there is no model directory or run directory at {path}.")
    folder = path / "model" if (path / "model").is_dir() else path
    missing = [name for name in (CONFIG, WEIGHTS, TOKENIZER) if not (folder / name).is_file()]
    if folder == path and CONFIG in missing and (path / "config.yaml").exists():
        raise UserError(f"the run in {path} has no model yet. Its first validation writes one.")
    if missing:
        raise UserError(f"the model directory {folder} is incomplete: no {', '.join(missing)}.")
    return folder


def _read_config(path: Path) -> ModelConfig:
    content = read_json(path)
    version = content.get("format_version") if isinstance(content, dict) else None
    check_format_version(version, FORMAT_VERSION, path)
    try:
        return ModelConfig.model_validate(content)
    except ValidationError as error:
        raise UserError(f"{path} is damaged: {describe_problem(error.errors()[0])}") from None
