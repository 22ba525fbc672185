"""A model directory or an export in memory, from which either engine can start, without torch."""

from dataclasses import dataclass, field
from pathlib import Path

from nmt.store.calibration import Calibration, read_calibration
from nmt.store.finding import find_model_folder
from nmt.store.model_config import (
    TOKENIZER,
    WEIGHTS,
    ModelConfig,
    is_export,
    read_verified,
)
from nmt.store.probes import Probes
from nmt.system.errors import UserError
from nmt.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class StoredModel:
    folder: Path
    config: ModelConfig
    tokenizer: Tokenizer
    # Read at once, since training may replace the file. An export's are CTranslate2's to read.
    weights: bytes = field(repr=False)
    calibration: Calibration | None
    probes: Probes | None

    @property
    def is_export(self) -> bool:
        return is_export(self.folder)

    @classmethod
    def read(cls, path: Path, *, may_be_export: bool = False) -> "StoredModel":
        """Read the model in this folder, or in the run there."""
        folder = find_model_folder(path)
        if is_export(folder) and not may_be_export:
            raise UserError(
                f"{folder} is an export, which only CTranslate2 runs. "
                "Name the run or the model that it was made from."
            )
        config = read_verified(folder)
        config.check_plugins()
        tokenizer = Tokenizer.load(folder / TOKENIZER)
        weights = b"" if is_export(folder) else (folder / WEIGHTS).read_bytes()
        return cls(
            folder, config, tokenizer, weights, read_calibration(folder), Probes.read(folder)
        )
