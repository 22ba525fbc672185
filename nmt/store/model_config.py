"""The description of a stored model or an export, and its files' names. This needs no torch."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from nmt.config.architectures import AnyArchitecture
from nmt.config.parts import plugin_parts
from nmt.config.request import Values, flatten
from nmt.config.section import Section
from nmt.config.settings import Direction, Preprocessing, SearchSettings, Settings
from nmt.store import migrations
from nmt.store.typed_json import read_stored
from nmt.system.checksums import seal, verify, write_checked
from nmt.system.errors import UserError
from nmt.system.files import as_json, atomically

FORMAT_VERSION = 2
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.model"
CALIBRATION = "checks.json"  # optional
PROBES = "probes.json"  # optional
CARD = "README.md"  # optional, and the user's to edit
# In an export, config.json is CTranslate2's own.
EXPORT_CONFIG = "nmt.json"
EXPORT_WEIGHTS = "model.bin"
_MODEL_FILES = (CONFIG, WEIGHTS, TOKENIZER)
_EXPORT_FILES = (EXPORT_CONFIG, EXPORT_WEIGHTS, CONFIG, "shared_vocabulary.json", TOKENIZER)


class ModelConfig(Section):
    format_version: int = FORMAT_VERSION
    source_lang: str  # empty on a side with several languages
    target_lang: str
    directions: list[Direction] = Field(default_factory=list)  # of a multilingual model
    architecture: AnyArchitecture
    preprocessing: Preprocessing  # besides `normalise`, which all text passes
    search: SearchSettings

    @classmethod
    def of(cls, settings: Settings, directions: Sequence[Direction] = ()) -> "ModelConfig":
        """`directions` are those that have text. By default they are all that the settings name."""
        directions = list(directions or settings.data.directions)
        source, target = (
            side[0] if len(set(side)) == 1 else "" for side in zip(*directions, strict=True)
        )
        return cls(
            source_lang=source,
            target_lang=target,
            directions=directions if len(directions) > 1 else [],
            architecture=settings.model,
            preprocessing=settings.data.preprocessing,
            search=settings.search,
        )

    @property
    def all_directions(self) -> list[Direction]:
        return self.directions or [(self.source_lang, self.target_lang)]

    @property
    def architecture_values(self) -> Values:
        """The architecture as flat settings."""
        return flatten(self.architecture.model_dump(), "model.")

    @property
    def has_plugins(self) -> bool:
        return bool(plugin_parts(self.architecture_values))

    def check_plugins(self) -> None:
        """Refuse a model whose plug-ins the user has not named."""
        for kind, name in plugin_parts(self.architecture_values).items():
            kind.find(name)

    @classmethod
    def read(cls, path: Path) -> "ModelConfig":
        return read_stored(path, cls, FORMAT_VERSION, migrations.model_config)

    def write(self, path: Path) -> None:
        unused = set() if self.directions else {"directions"}
        write_checked(path, as_json(self.model_dump(mode="json", exclude=unused)))


def is_export(folder: Path) -> bool:
    return (folder / EXPORT_CONFIG).exists() or (folder / EXPORT_WEIGHTS).exists()


def find_model_folder(path: Path) -> Path:
    """The model directory or export at this path, or in the run there. It must be complete."""
    if not path.is_dir():
        raise UserError(f"there is no model directory or run directory at {path}.")
    folder = path / "model" if (path / "model").is_dir() else path
    needed = _EXPORT_FILES if is_export(folder) else _MODEL_FILES
    missing = [name for name in needed if not (folder / name).is_file()]
    if folder == path and CONFIG in missing and (path / "config.yaml").exists():
        raise UserError(f"the run in {path} has no model yet. Its first validation writes one.")
    if missing:
        raise UserError(f"the model directory {folder} is incomplete: no {', '.join(missing)}.")
    return folder


def read_verified(folder: Path) -> ModelConfig:
    """The description of a model or an export, once all its files match their checksums."""
    config = ModelConfig.read(folder / (EXPORT_CONFIG if is_export(folder) else CONFIG))
    verify(folder, optional=[CALIBRATION, PROBES])
    return config


def copy_model(folder: Path, destination: Path) -> None:
    read_verified(folder)
    with atomically(destination) as partial:
        partial.mkdir()
        optional = [name for name in (CALIBRATION, PROBES) if (folder / name).exists()]
        for name in [*_MODEL_FILES, *optional]:
            shutil.copyfile(folder / name, partial / name)
        seal(partial)
