"""What is wrong with a value, in words that name the remedy."""

import difflib
from collections.abc import Iterable

import regex
from pydantic import BaseModel
from pydantic_core import ErrorDetails

_LIMITS = {
    "minimum": "at least",
    "exclusiveMinimum": "over",
    "maximum": "at most",
    "exclusiveMaximum": "under",
}


def nearest(word: str, choices: Iterable[str]) -> str:
    return difflib.get_close_matches(word.lower(), list(choices), n=1, cutoff=0)[0]


def key_of(problem: ErrorDetails) -> str:
    return ".".join(part for part in problem["loc"] if isinstance(part, str))


def describe_problem(problem: ErrorDetails, owner: type[BaseModel] | None = None) -> str:
    """With the section that owns the value, it gives both ends of a range and not just one."""
    key = key_of(problem)
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if isinstance(problem["input"], dict):  # a rule between keys names them itself
        return f"{reason}." if problem["type"] == "value_error" else f"{key}: {reason}."
    if owner and problem["type"].startswith(("greater_than", "less_than")):
        reason = f"should be {range_of(owner, key.rpartition('.')[2])}"
    message = f"{key}={problem['input']}: {reason}."
    if problem["type"] == "literal_error":
        choices = regex.findall(r"'(.*?)'", problem["ctx"]["expected"])
        message += f" Did you mean {nearest(str(problem['input']), choices)}?"
    return message


def range_of(owner: type[BaseModel], name: str) -> str:
    """Of a number, or of those in a list. Empty if it has no limits."""
    field = owner.model_json_schema()["properties"][name]
    field = field.get("anyOf", [field])[0]
    field = field.get("items") or field.get("prefixItems", [field])[0]
    return " and ".join(f"{words} {field[end]:,}" for end, words in _LIMITS.items() if end in field)
