"""The formats of a corpus. A file's name tells its format; nothing is guessed from its bytes.

To add a format, write a module with one function that yields pairs, and list it in `_readers`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import zip_longest
from pathlib import PurePath

from nmt.corpus.pairs import CorpusWarning, Languages, Pair, Skip
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.text.tokenizer import normalise

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
_XLIFF_ENDINGS = (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")
BILINGUAL_ENDINGS = (".po", *_XLIFF_ENDINGS)
SEGMENT_ENDINGS = (".sgm", ".sgml", ".xml")

_TWO_FORMS = (
    " newstest2014 has two forms, with these lengths: the filtered one that WMT scored, and the "
    "full one that the Transformer paper scored. sacreBLEU calls them wmt14 and wmt14/full."
)
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")


@cache
def _readers() -> dict[str, Callable[[TextFile, Languages, Skip], Iterator[Pair]]]:
    """Each format's reader. They are imported late, so that translating starts sooner."""
    from nmt.corpus.readers.bilingual import po_pairs, xliff_pairs
    from nmt.corpus.readers.delimited import csv_pairs, tsv_pairs
    from nmt.corpus.readers.records import json_lines_pairs, parquet_pairs
    from nmt.corpus.readers.tbx import tbx_pairs
    from nmt.corpus.readers.workbook import workbook_pairs
    from nmt.corpus.readers.xml import tmx_pairs

    return {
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
        ".tbx": tbx_pairs,
        ".po": po_pairs,
        **dict.fromkeys(_XLIFF_ENDINGS, xliff_pairs),
    }


def format_of(file: TextFile) -> str:
    """The name's ending if it is that of a known format, or "" for plain text."""
    ending = _ending_of(file)
    return ending if ending in _readers() or ending in SEGMENT_ENDINGS else ""


def _ending_of(file: TextFile) -> str:
    name = PurePath(str(file).casefold())
    ending = (name.with_suffix("") if name.suffix in COMPRESSIONS else name).suffix
    if ending in _OTHER_WORKBOOKS:
        raise UserError(f"{file} is a kind of workbook that is not read. Save it as XLSX or CSV.")
    return ending


def read_table(file: TextFile, languages: Languages, skip: Skip) -> Iterator[Pair]:
    """The pairs of one file with both languages."""
    if reader := _readers().get(format_of(file) or ".tsv"):
        return reader(file, languages, skip)
    raise UserError(
        f"{file} holds one language. Give the prefix of both files: news finds news-src.de.sgm "
        "and news-ref.en.sgm, or news.de.sgm and news.en.sgm."
    )


def read_sides(source: TextFile, target: TextFile, skip: Skip) -> Iterator[Pair]:
    """The pairs of two files, one for each language."""
    if format_of(source) in SEGMENT_ENDINGS and format_of(target) in SEGMENT_ENDINGS:
        from nmt.corpus.readers.xml import segment_pairs

        return segment_pairs(source, target)
    return _line_pairs(read_lines(source), read_lines(target), str(source), str(target), skip)


def read_lines(file: TextFile) -> Iterator[str]:
    """The text of one language: its lines, or the segments of WMT's SGML or IWSLT's XML."""
    if _ending_of(file) in SEGMENT_ENDINGS:
        from nmt.corpus.readers.xml import segments_of

        return (segment.text for segment in segments_of(file))
    return iter(file)


def read_aligned(names: Sequence[str], encoding: str) -> list[list[str]]:
    """Each file's lines. All files must have equally many, apart from blank ones at the end."""
    texts = {name: list(read_lines(TextFile(name, encoding))) for name in dict.fromkeys(names)}
    shortest = min(texts, key=lambda name: len(texts[name]))
    count = len(texts[shortest])
    for name, lines in texts.items():
        if any(line.strip() for line in lines[count:]):
            raise UserError(
                f"the files differ in length: {name} has {len(lines)} lines, and {shortest} has "
                f"{count}.{_TWO_FORMS * ((count, len(lines)) == (2737, 3003))}"
            )
    return [texts[name][:count] for name in names]


def _line_pairs(
    sources: Iterable[str], targets: Iterable[str], source_name: str, target_name: str, skip: Skip
) -> Iterator[Pair]:
    """Pair up two texts. Blank lines at the very end are ignored, and others are kept."""
    source_count = target_count = yielded = 0
    is_even = True
    for number, sides in enumerate(zip_longest(sources, targets), 1):
        source = sides[0] or ""
        target = sides[1] or ""
        is_even = None not in sides
        if not _is_blank(source):
            source_count = number
        if not _is_blank(target):
            target_count = number
        if number in (source_count, target_count):
            for _ in range(number - 1 - yielded):
                yield "", ""
            yield source, target
            yielded = number
    if source_count == target_count:
        return
    counts = (
        f"{source_name} has {source_count} lines, and {target_name} has {target_count}, not "
        "counting blank ones at the end."
    )
    if not is_even:
        raise UserError(
            f"the two sides differ in length: {counts} Each line must translate the same line of "
            "the other file."
        )
    skip(CorpusWarning(f"{counts} If one has lost a line, all later pairs are misaligned."), "", [])


def _is_blank(line: str) -> bool:
    return not line[:1].isalnum() and not normalise(line)
