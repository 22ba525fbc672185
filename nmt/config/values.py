"""Settings as flat values under dotted keys, and their checking into typed sections."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import regex
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from nmt.config.architectures import ARCHITECTURES
from nmt.config.settings import Settings
from nmt.errors import UserError

Values = dict[str, Any]

_LIMITS = {
    "minimum": "at least",
    "exclusiveMinimum": "over",
    "maximum": "at most",
    "exclusiveMaximum": "under",
}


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


_ALL_DEFAULTS = [
    Settings(model=architecture.model_construct()) for architecture in ARCHITECTURES.values()
]
KEYS = tuple(dict.fromkeys(key for defaults in _ALL_DEFAULTS for key in values_of(defaults)))


def check(values: Values) -> Settings:
    tree: dict[str, Any] = {}
    for key, value in values.items():
        check_key(key)
        section, _, name = key.rpartition(".")
        (tree.setdefault(section, {}) if section else tree)[name] = value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        raise UserError("\n".join(map(describe_problem, error.errors()))) from None


def check_key(key: str, also: Iterable[str] = ()) -> None:
    if key in KEYS:
        return
    # A misplaced key has the right name under the wrong section.
    name = key.rpartition(".")[2]
    misplaced = [known for known in KEYS if known.rpartition(".")[2] == name]
    suggestion = nearest(key, misplaced or (*KEYS, *also))
    raise UserError(f"{key} is not a setting. Did you mean {suggestion}?")


def nearest(word: str, choices: Iterable[str]) -> str:
    return difflib.get_close_matches(word.lower(), list(choices), n=1, cutoff=0)[0]


def describe_problem(problem: ErrorDetails) -> str:
    key = ".".join(part for part in problem["loc"] if isinstance(part, str))
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if isinstance(problem["input"], dict):  # a rule between keys names them itself
        return f"{reason}." if problem["type"] == "value_error" else f"{key}: {reason}."
    if problem["type"].startswith(("greater_than", "less_than")) and key in KEYS:
        reason = f"should be {_range_of(key)}"
    message = f"{key}={problem['input']}: {reason}."
    if problem["type"] == "literal_error":
        choices = regex.findall(r"'(.*?)'", problem["ctx"]["expected"])
        message += f" Did you mean {nearest(str(problem['input']), choices)}?"
    return message


def _range_of(key: str) -> str:
    """Both ends of the range, where pydantic names only the one that was crossed."""
    section, _, name = key.rpartition(".")
    defaults = next(each for each in _ALL_DEFAULTS if key in values_of(each))
    owner = getattr(defaults, section) if section else defaults
    field = owner.model_json_schema()["properties"][name]
    limits = (field.get("anyOf") or field.get("prefixItems") or [field])[0]
    return " and ".join(f"{words} {limits[end]}" for end, words in _LIMITS.items() if end in limits)
