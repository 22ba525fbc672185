"""The base of all settings, the traits that a setting can declare, and messages for bad values."""

import difflib
from collections.abc import Iterable
from enum import Flag, auto
from typing import Annotated

import regex
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic_core import ErrorDetails


def _fits_a_tensor(number: int) -> int:
    if number >= 2**62:  # a tensor holds 63 bits
        raise ValueError("too large")
    return number


Count = Annotated[int, Field(ge=1), AfterValidator(_fits_a_tensor)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Text = Annotated[str, Field(min_length=1)]

_CLOSE = 0.75  # the least share of matching letters for a hint
_LIMITS = {
    "minimum": "at least",
    "exclusiveMinimum": "over",
    "maximum": "at most",
    "exclusiveMaximum": "under",
}


class Section(BaseModel):
    """A group of settings. `make docs` copies the docstring below each one to docs/settings.md."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Is(Flag):
    """A setting's traits, as in `Annotated[int, Is.CHANGEABLE]`. A section's apply to its keys."""

    # How the command line is parsed
    VERBATIM = auto()  # taken as typed, because Hydra's grammar rejects much ordinary text
    LIST = auto()  # verbatim, but [a,b] is a list
    SWEEPABLE = auto()  # verbatim, but --multirun splits it at commas
    PATH = auto()  # made absolute, so that a run's config.yaml works from any folder
    PATH_OR_URL = auto()  # made absolute if it exists on this machine
    # When a preset's value is dropped
    TIED_TO_CORPUS = auto()  # when the user names another corpus
    TIED_TO_ARCHITECTURE = auto()  # when the user names another architecture
    FROM_SCRATCH = auto()  # when the user fine-tunes a model
    # What happens on resuming. A setting with none of these three must not change.
    PER_COMMAND = auto()  # always taken from the new command, even where that leaves it out
    CHANGEABLE = auto()  # taken from the new command if that gives it
    BUDGET = auto()  # changeable, but all the budget's limits are replaced together
    # A setting that only the recipe changes. It keeps its default in presets.
    RECIPE_ONLY = auto()
    # Which cache entries depend on it
    DOWNLOAD_KEY = auto()
    CLEANING_KEY = auto()


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no choice is close."""
    close = difflib.get_close_matches(word.lower(), list(choices), n=1, cutoff=_CLOSE)
    return f" Did you mean {close[0]}?" if close else ""


def key_of(problem: ErrorDetails) -> str:
    return ".".join(part for part in problem["loc"] if isinstance(part, str))


def describe_problem(problem: ErrorDetails, owner: type[BaseModel] | None = None) -> str:
    """Word a pydantic error for the user. Given the section, it names both ends of a range."""
    key = key_of(problem)
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if isinstance(problem["input"], dict):  # a check across several keys names them itself
        return f"{reason}." if problem["type"] == "value_error" else f"{key}: {reason}."
    if owner and problem["type"].startswith(("greater_than", "less_than")):
        reason = f"should be {range_of(owner, key.rpartition('.')[2])}"
    message = f"{key}={problem['input']}: {reason}" + "." * (reason[-1] not in ".?")
    if problem["type"] == "literal_error":
        choices = regex.findall(r"'(.*?)'", problem["ctx"]["expected"])
        message += did_you_mean(str(problem["input"]), choices)
    return message


def range_of(owner: type[BaseModel], name: str) -> str:
    """The limits of a number, or of a list's numbers, in words. Empty if there are none."""
    field = owner.model_json_schema()["properties"][name]
    field = field.get("anyOf", [field])[0]
    field = field.get("items") or field.get("prefixItems", [field])[0]
    return " and ".join(f"{words} {field[end]:,}" for end, words in _LIMITS.items() if end in field)
