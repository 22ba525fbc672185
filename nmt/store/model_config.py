"""The description of a stored model or an export, and its files' names. This needs no torch."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field, ValidationError

from nmt.config.architectures import AnyArchitecture
from nmt.config.section import Section, describe_problem
from nmt.config.settings import Direction, Preprocessing, SearchSettings, Settings
from nmt.store.migrations import Content, model_config_from_1
from nmt.system.checksums import seal, verify, write_checked
from nmt.system.errors import UserError
from nmt.system.files import as_json, atomically, check_format_version, read_json

FORMAT_VERSION = 2
CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.model"
CALIBRATION = "checks.json"  # optional
CARD = "README.md"  # optional, and the user's to edit
# In an export, config.json is CTranslate2's own.
EXPORT_CONFIG, EXPORT_WEIGHTS = "nmt.json", "model.bin"
_MODEL_FILES = (CONFIG, WEIGHTS, TOKENIZER)
_EXPORT_FILES = (EXPORT_CONFIG, EXPORT_WEIGHTS, CONFIG, "shared_vocabulary.json", TOKENIZER)
Stored = TypeVar("Stored", bound=BaseModel)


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

    @classmethod
    def read(cls, path: Path) -> "ModelConfig":
        return read_stored(path, cls, FORMAT_VERSION, from_1=model_config_from_1)

    def write(self, path: Path) -> None:
        unused = set() if self.directions else {"directions"}
        write_checked(path, as_json(self.model_dump(mode="json", exclude=unused)))


def read_stored(
    path: Path,
    kind: type[Stored],
    newest: int,
    default: int | None = None,
    from_1: Callable[[Content], Content] = dict,
) -> Stored:
    """Read a typed JSON file, whose format version may be at most `newest`."""
    content = read_json(path)
    version = content.get("format_version", default) if isinstance(content, dict) else None
    check_format_version(version, newest, path)
    try:
        return kind.model_validate(from_1(content) if version == 1 else content)
    except ValidationError as error:
        raise UserError(f"{path} is damaged: {describe_problem(error.errors()[0])}") from None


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
    verify(folder, optional=[CALIBRATION])
    return config


def copy_model(folder: Path, destination: Path) -> None:
    read_verified(folder)
    with atomically(destination) as partial:
        partial.mkdir()
        for name in [*_MODEL_FILES, *[CALIBRATION] * (folder / CALIBRATION).exists()]:
            shutil.copyfile(folder / name, partial / name)
        seal(partial)
