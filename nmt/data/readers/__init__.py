"""The formats of a corpus. A file's name tells which it has; nothing is guessed from its bytes."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath

from nmt.config.settings import DataSettings
from nmt.data.pairs import Pair, Skip
from nmt.data.readers.aligned import line_pairs
from nmt.data.readers.delimited import csv_pairs, tsv_pairs
from nmt.data.readers.records import json_lines_pairs, parquet_pairs
from nmt.data.readers.segments import segment_pairs, segments_of
from nmt.data.readers.tmx import tmx_pairs
from nmt.data.readers.workbook import workbook_pairs
from nmt.errors import UserError
from nmt.text_file import TextFile

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
SEGMENT_ENDINGS = (".sgm", ".sgml", ".xml")

_BOTH_SIDES: dict[str, Callable[[TextFile, DataSettings, Skip], Iterator[Pair]]] = {
    ".tsv": tsv_pairs,
    ".csv": csv_pairs,
    ".xlsx": workbook_pairs,
    ".xlsm": workbook_pairs,
    ".jsonl": json_lines_pairs,
    ".ndjson": json_lines_pairs,
    ".json": json_lines_pairs,
    ".parquet": parquet_pairs,
    ".tmx": tmx_pairs,
    ".xml": tmx_pairs,
}
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")


def format_of(file: TextFile) -> str:
    """The name's ending, if it is that of a format. Plain text has none."""
    name = PurePath(str(file).casefold())
    ending = (name.with_suffix("") if name.suffix in COMPRESSIONS else name).suffix
    if ending in _OTHER_WORKBOOKS:
        raise UserError(f"{file} is a kind of workbook that is not read. Save it as XLSX or CSV.")
    return ending if ending in _BOTH_SIDES or ending in SEGMENT_ENDINGS else ""


def read_table(file: TextFile, settings: DataSettings, skip: Skip) -> Iterator[Pair]:
    """The pairs of one file with both languages."""
    if reader := _BOTH_SIDES.get(format_of(file) or ".tsv"):
        return reader(file, settings, skip)
    raise UserError(
        f"{file} holds one language. Give the prefix of both files: news finds news-src.de.sgm "
        "and news-ref.en.sgm, or news.de.sgm and news.en.sgm."
    )


def read_sides(source: TextFile, target: TextFile) -> Iterator[Pair]:
    if format_of(source) in SEGMENT_ENDINGS and format_of(target) in SEGMENT_ENDINGS:
        return segment_pairs(source, target)
    return line_pairs(read_lines(source), read_lines(target), str(source), str(target))


def read_lines(file: TextFile) -> Iterator[str]:
    """The text of one language: its lines, or the segments of WMT's SGML or IWSLT's XML."""
    if format_of(file) in SEGMENT_ENDINGS:
        return (segment.text for segment in segments_of(file))
    return iter(file)


def read_aligned(names: Sequence[str], encoding: str) -> list[list[str]]:
    """Each file's lines. They must be equally many, but for blank ones at the very end."""
    texts = {name: list(read_lines(TextFile(name, encoding))) for name in dict.fromkeys(names)}
    shortest = min(texts, key=lambda name: len(texts[name]))
    count = len(texts[shortest])
    for name, lines in texts.items():
        if any(line.strip() for line in lines[count:]):
            raise UserError(
                f"the files differ in length: {name} has {len(lines)} lines, and {shortest} has "
                f"{count}."
            )
    return [texts[name][:count] for name in names]
