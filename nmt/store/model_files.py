"""A model directory's content in memory, from which either engine can start. It needs no torch."""

from dataclasses import dataclass, field
from pathlib import Path

from nmt.store.calibration import Calibration, read_calibration
from nmt.store.model_config import (
    TOKENIZER,
    WEIGHTS,
    ModelConfig,
    find_model_folder,
    is_export,
    read_verified,
)
from nmt.system.errors import UserError
from nmt.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class ModelFiles:
    folder: Path  # for messages only: training may have replaced its weights since
    config: ModelConfig
    weights: bytes = field(repr=False)
    tokenizer: Tokenizer
    calibration: Calibration | None

    @classmethod
    def read(cls, path: Path) -> "ModelFiles":
        """Read a model directory, or a run's."""
        folder = find_model_folder(path)
        if is_export(folder):
            raise UserError(
                f"{folder} is an export, which only CTranslate2 runs. "
                "Name the run or the model that it was made from."
            )
        config, tokenizer = read_verified(folder), Tokenizer.load(folder / TOKENIZER)
        weights = (folder / WEIGHTS).read_bytes()
        return cls(folder, config, weights, tokenizer, read_calibration(folder))
