"""The description of a stored model or an export, and its files' names. This needs no torch."""

import shutil
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from pydantic import Field

from nmt.config.architectures import AnyArchitecture
from nmt.config.parts import plugin_parts
from nmt.config.request import Values, flatten
from nmt.config.section import Section
from nmt.config.settings import Direction, Preprocessing, SearchSettings, Settings
from nmt.corpus.directions import name_of, names_of
from nmt.store import migrations
from nmt.store.typed_json import read_stored
from nmt.system.checksums import seal, verify, write_checked
from nmt.system.errors import UserError
from nmt.system.files import as_json, atomically
from nmt.text.languages import closest_language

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
MODEL_FILES = (CONFIG, WEIGHTS, TOKENIZER)
EXPORT_FILES = (EXPORT_CONFIG, EXPORT_WEIGHTS, CONFIG, "shared_vocabulary.json", TOKENIZER)
ANY_LANGUAGE = "und"  # for a pretrained model that does not name its language
_MOST_LISTED = 30
_LISTS = ("directions", "sources", "targets")


class ModelConfig(Section):
    format_version: int = FORMAT_VERSION
    source_lang: str  # empty on a side with several languages
    target_lang: str
    directions: list[Direction] = Field(default_factory=list)  # of a multilingual model
    # A pretrained model may have too many directions to list: each source with every other target.
    sources: list[str] = Field(default_factory=list)
    targets: list[str] = Field(default_factory=list)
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
        every = [(a, b) for a, b in product(self.sources, self.targets) if a != b]
        return self.directions or every or [(self.source_lang, self.target_lang)]

    @property
    def languages(self) -> tuple[list[str], list[str]]:
        """Those that it reads, and those that it writes."""
        if self.sources:
            return self.sources, self.targets
        sources, targets = zip(*self.all_directions, strict=True)
        return list(dict.fromkeys(sources)), list(dict.fromkeys(targets))

    def translates(self, direction: Direction) -> bool:
        """Whether its languages, which the model has, go together."""
        if self.sources:
            return direction[0] != direction[1]
        return direction in self.directions or not self.directions

    def direction(self, source_lang: str | None, target_lang: str | None) -> Direction:
        """The direction that was asked for. A side with only one language need not be named."""
        direction = (
            self.language("source", source_lang, needed=True) or "",
            self.language("target", target_lang, needed=True) or "",
        )
        if not self.translates(direction):
            raise UserError(
                f"this model was not trained on {name_of(direction)}. Its directions are "
                f"{names_of(self.all_directions)}."
            )
        return direction

    def language(self, side: str, code: str | None, *, needed: bool = False) -> str | None:
        """The model's own code for the language that was asked for, or for the side's only one."""
        known = self.languages[side == "target"]
        options = f"--{side}-lang, or in Python {side}_lang="
        if code is None:
            if needed and len(known) > 1:
                raise UserError(
                    f"this model has several {side} languages: {_listed(known)}. "
                    f"Name one with {options}"
                )
            return known[0] if len(known) == 1 else None
        if fitting := str(code) if known == [ANY_LANGUAGE] else closest_language(str(code), known):
            return fitting
        raise UserError(f"{code} is not a {side} language of this model. It has: {_listed(known)}.")

    def towards(self, direction: Direction) -> "ModelConfig":
        languages = dict(zip(("source_lang", "target_lang"), direction, strict=True))
        return self.model_copy(update=languages | {key: [] for key in _LISTS})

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
        unused = {key for key in _LISTS if not getattr(self, key)}
        write_checked(path, as_json(self.model_dump(mode="json", exclude=unused)))


def _listed(languages: list[str]) -> str:
    rest = len(languages) - _MOST_LISTED
    return ", ".join(languages[:_MOST_LISTED]) + f" and {rest} more" * (rest > 0)


def is_export(folder: Path) -> bool:
    return (folder / EXPORT_CONFIG).exists() or (folder / EXPORT_WEIGHTS).exists()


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
        for name in [*MODEL_FILES, *optional]:
            shutil.copyfile(folder / name, partial / name)
        seal(partial)
