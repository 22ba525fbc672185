"""Settings as flat values under dotted keys, and their checking into typed sections."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from nmt.config.architectures import ARCHITECTURES
from nmt.config.problems import describe_problem, key_of, nearest
from nmt.config.section import Section
from nmt.config.settings import Settings
from nmt.errors import UserError

Values = dict[str, Any]


@dataclass(frozen=True)
class Request:
    """What a command asks for, before the recipe fills in the rest."""

    settings: Settings
    named: frozenset[str]  # the keys that the user set, as opposed to a preset

    @property
    def given(self) -> Values:
        """The values that the user or a preset set."""
        return flatten(self.settings.model_dump(mode="json", exclude_unset=True))


def flatten(tree: Mapping[Any, Any], prefix: str = "") -> Values:
    values: Values = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            values |= flatten(value, f"{prefix}{key}.")
        else:
            values[f"{prefix}{key}"] = value
    return values


def values_of(settings: Settings) -> Values:
    return flatten(settings.model_dump(mode="json"))


def _owners() -> dict[str, type[Section]]:
    owners: dict[str, type[Section]] = {}
    for name, field in Settings.model_fields.items():
        if not isinstance(field.default, Section):
            owners[name] = Settings
            continue
        for section in ARCHITECTURES.values() if name == "model" else [type(field.default)]:
            for key in section.model_fields:
                owners.setdefault(f"{name}.{key}", section)
    return owners


KEYS = _owners()  # every key, with the first section that has it


def check(values: Values) -> Settings:
    tree: dict[str, Any] = {}
    for key, value in values.items():
        check_key(key)
        section, _, name = key.rpartition(".")
        (tree.setdefault(section, {}) if section else tree)[name] = value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        problems = (describe_problem(each, KEYS.get(key_of(each))) for each in error.errors())
        raise UserError("\n".join(problems)) from None


def check_key(key: str, also: Iterable[str] = ()) -> None:
    if key in KEYS:
        return
    # A misplaced key has the right name under the wrong section.
    name = key.rpartition(".")[2]
    misplaced = [known for known in KEYS if known.rpartition(".")[2] == name]
    suggestion = nearest(key, misplaced or (*KEYS, *also))
    raise UserError(f"{key} is not a setting. Did you mean {suggestion}?")
