"""The arguments of the Python API, and their checks."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from nmt.config.options import ReadOptions, SearchOptions, checked
from nmt.config.section import did_you_mean
from nmt.config.settings import Direction
from nmt.system.errors import UserError
from nmt.system.files import user_path
from nmt.system.text_file import MAX_LINE_CHARACTERS, TextFile, is_encodable, too_long
from nmt.translation.terms.glossary import Glossary

FilePath = str | os.PathLike[str]
Terms = FilePath | Mapping[str, str]


class TranslateOptions(TypedDict, total=False):
    source_lang: str | None
    target_lang: str | None
    beam: int | None
    length_penalty: float | None
    batch_size: int | None
    split: bool
    protect: bool
    keep: Sequence[str] | None
    glossary: Terms | None
    glossary_encoding: str
    no_repeat_ngram: int | None
    min_length_ratio: float | None
    sample: bool
    temperature: float | None
    top_k: int | None
    top_p: float | None
    epsilon: float | None
    seed: int | None
    mbr: int | None
    mbr_metric: str | None


def check_names(options: Iterable[str]) -> None:
    known = {*TranslateOptions.__annotations__, *SearchOptions.described()}
    for name in set(options) - known:
        hint = " Did you mean the method n_best?" if name == "n_best" else did_you_mean(name, known)
        raise UserError(f"{name} is not an option.{hint}")


def glossary_of(terms: Terms | None, encoding: str | None, direction: Direction) -> Glossary | None:
    if terms is None:
        return None
    if isinstance(terms, Mapping):
        sides = (checked_lines(side, "glossary") for side in (terms.keys(), terms.values()))
        return Glossary(zip(*sides, strict=True))
    path = checked_path(terms, "a glossary is a path or a mapping")
    file = text_file(path, encoding, "glossary_encoding")
    return Glossary.read([file], *direction)


def text_file(path: FilePath, encoding: str | None, option: str) -> TextFile:
    """`option` is the name of the argument that gave the encoding."""
    checked(ReadOptions, {option: encoding})
    return TextFile.given(checked_path(path, "a file is given by its path"), encoding, option)


def checked_path(path: FilePath, rule: str) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise UserError(f"{rule}, not a {type(path).__name__}.")
    return user_path(os.fspath(path))


def checked_lines(lines: Iterable[str], name: str) -> list[str]:
    if isinstance(lines, str):  # or each character would be a line
        raise UserError(f"{name} should be a list of strings. Put a single one in brackets.")
    lines = list(lines)
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str) or not is_encodable(line):
            raise UserError(f"{name}, line {number}, is not text: {line!r:.60}")
        if len(line) > MAX_LINE_CHARACTERS:
            raise too_long(f"{name}, line {number},")
    return lines
