"""Formats in which each record names its own fields: JSON Lines and Parquet, and TMX's units."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import regex

from nmt.corpus.pairs import AnnotatedPair, Codes, Languages, Pair, Skip
from nmt.corpus.readers.headings import (
    DirectionCheck,
    UnclearTable,
    columns_for,
    fold,
    labelled_columns,
    language_columns,
    several_fit,
)
from nmt.corpus.readers.variants import variants_of
from nmt.system.errors import UserError
from nmt.system.text_file import MAX_LINE_CHARACTERS, TextFile, too_long
from nmt.text.languages import likely_script

Record = tuple[str, Mapping[str, Any]]  # its place, and its fields

# Replaces any character that XML forbids, at which its parser would stop. It is a noncharacter.
FORBIDDEN = "\ufdd0"
_INVALID_CHARACTER = regex.compile(f"[\ud800-\udfff{FORBIDDEN}]")
_REGIONAL = regex.compile(r"[a-z]{2,3}(?=-)(-[a-z]{4})?(-([a-z]{2}|\d{3})(-[a-z]{5,8})?)?")
_PARQUET_ROWS = 1000
_PARQUET_BUFFER_BYTES = 2**20
_LISTED_KEYS = 40


def record_pairs(
    records: Iterable[Record], name: str, languages: Languages, skip: Skip
) -> Iterator[Pair]:
    """Yield each record's pair. The languages are its fields, or those of its `translation`."""
    for pair, keys, _ in keyed_pairs(records, name, languages, skip):
        codes = variants_of(keys, languages.both)
        yield pair if codes == languages.both else AnnotatedPair.of(pair, codes)


def keyed_pairs(
    records: Iterable[Record], name: str, languages: Languages, skip: Skip
) -> Iterator[tuple[Pair, Codes, Mapping[str, Any]]]:
    """Yield each pair with the keys of its two sides, and its record."""
    seen = set[str]()
    has_pairs = False
    regional_keys: list[dict[str, str]] = [{}, {}]  # of the source, and of the target

    @lru_cache(maxsize=1000)
    def keys_among(keys: tuple[str, ...]) -> list[tuple[str, ...]]:
        """The pairs of keys that hold the languages. Two scripts of a language are never mixed."""
        seen.update(keys[: max(0, _LISTED_KEYS - len(seen))])
        sides = [columns_for(keys, language, languages) for language in languages.both]
        are_regions = all(_REGIONAL.fullmatch(fold(keys[n])) for s in sides if s[1:] for n in s)
        if not (all(sides) and are_regions and {*sides[0]}.isdisjoint(sides[1])):
            sides = [[column] for column in language_columns(keys, name, languages) or ()]
        for columns, variants in zip(sides, regional_keys, strict=False):
            variants |= {fold(keys[n]): keys[n] for n in columns if "-" in fold(keys[n])}
            is_mixed = len(set(map(likely_script, variants))) > 1
            if is_mixed or (len(variants) > 1 and not all(map(_REGIONAL.fullmatch, variants))):
                raise several_fit(name, list(variants.values()))
        return list(product(*([keys[n] for n in side] for side in sides))) if sides else []

    check_direction = DirectionCheck(name, languages)
    is_named = lru_cache(1000)(lambda keys: bool(columns_for(keys, languages.source, languages)))
    labels_among = lru_cache(1000)(lambda keys: [keys[n] for n in labelled_columns(keys)])
    for place, record in records:
        fields = nested if isinstance(nested := record.get("translation"), dict) else record
        labelled = [fields[key] for key in labels_among(tuple(fields))]
        if labelled and labelled[0] and labelled[1] and labelled[0] != labelled[1]:
            fields = dict(zip(map(str, labelled[:2]), labelled[2:], strict=True))
        if not (key_pairs := keys_among(tuple(sorted(fields)))):
            skip("lacks a language", place, [f"{key}: {value}" for key, value in fields.items()])
        for keys in key_pairs:
            has_pairs = True
            if len(fields) > 2 and not is_named(keys):
                check_direction({key: cell for key, cell in fields.items() if key not in keys})
            source, target = (_text(fields[key], key, name, place) for key in keys)
            if _INVALID_CHARACTER.search(source) or _INVALID_CHARACTER.search(target):
                skip("holds an invalid character", place, [source, target])
            else:
                yield (source, target), (keys[0], keys[1]), record
    if seen and not has_pairs:
        raise UnclearTable(
            f"{name} has nothing in both {languages.source} and {languages.target}. "
            f"It has: {', '.join(sorted(seen))}.",
            "Give two of those as the languages, or rename the fields.",
        )


def _text(value: object, key: str, name: str, place: str) -> str:
    if isinstance(value, list | dict | bytes):
        raise UserError(f"{name}, {place}: {key} should be text, not {type(value).__name__}.")
    text = "" if value is None else value if isinstance(value, str) else str(value).lower()
    if len(text) > MAX_LINE_CHARACTERS:
        raise too_long(f"{name}, {place},")
    return text


def json_lines_pairs(file: TextFile, languages: Languages, skip: Skip) -> Iterator[Pair]:
    return record_pairs(_json_records(file), str(file), languages, skip)


def _json_records(file: TextFile) -> Iterator[Record]:
    # Numbers stay as they were typed.
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
    )
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        try:
            record = decoder.decode(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise UserError(
                f"{file}, line {number}, is not one whole JSON object. JSON Lines has one on each "
                'line, such as {"de": "Hund", "en": "dog"}. `jq -c ".[]"` converts an array.'
            )
        yield f"line {number}", record


def parquet_pairs(file: TextFile, languages: Languages, skip: Skip) -> Iterator[Pair]:
    return record_pairs(_parquet_records(file), str(file), languages, skip)


def _parquet_records(file: TextFile) -> Iterator[Record]:
    from pyarrow import parquet

    with file.reading(" as Parquet"), Path(file.path).open("rb") as content:
        table = parquet.ParquetFile(content, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False)
        batches = table.iter_batches(_PARQUET_ROWS, use_threads=False)
        for number, record in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            yield f"row {number}", record
