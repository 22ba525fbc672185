"""Translate lines of text, or a document such as a PO, XLIFF, subtitle or Word file.

echo "Ein Hund rennt." | nmt translate runs/de-en
nmt translate runs/de-en -i news.de -o news.en --glossary terms.csv --review review.xlsx
nmt translate runs/de-en -i report.docx -o report.en.docx --memory memory.tmx

Every translation is checked. A summary of the flagged lines goes to standard error.
"""

import argparse
import json
import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import IO, TYPE_CHECKING

from nmt.cli import options
from nmt.documents import FORMATS, check_output_name, format_of
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import as_typed
from nmt.system.garbage import rare_garbage_collection
from nmt.system.outputs import is_descriptor, is_page_or_plot, opened_output, output_format

if TYPE_CHECKING:
    from nmt.config.options import Options
    from nmt.system.text_file import TextFile
    from nmt.translation.checks.flagged_lines import FlaggedLines
    from nmt.translation.earlier_output import EarlierOutput
    from nmt.translation.result import NBest

_CHUNK_LINES = 4096
_CHUNK_CHARACTERS = 1_000_000
_READ_AHEAD_LINES = 64
_PATIENCE_SECONDS = 0.05
_FLAGGED_STATUS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", **options.MODELS)
    add("-i", "--input", default="-", metavar="FILE", help="default: standard input")
    add("-o", "--output", default="-", metavar="FILE", help="default: standard output")
    add("--no-split", dest="split", action="store_false", help="do not split a line into sentences")
    add("--n-best", type=int, metavar="N", help="write N lines for each line, best first")
    add("--json", action="store_true", help="write one line of JSON for each line, with scores")
    add("--review", type=Path, metavar="FILE", help="write the flagged lines: .tsv, .xlsx or .html")
    add("--strict", action="store_true", help="exit with status 3 if any line is flagged")
    add("--format", choices=list(FORMATS), help="default: by the input's name, or else lines")
    add("--memory", action="append", metavar="FILE", help="reuse exact matches; may be repeated")
    add("--memory-encoding", metavar="E", help="default: utf-8")
    overrule = "translate a document that declares other languages than the model's"
    add("--ignore-languages", action="store_true", help=overrule)
    options.add_model_arguments(parser)
    options.add_search_arguments(parser)
    parser.set_defaults(encoding=None)  # one that is named overrules the file's own, even utf-8


@rare_garbage_collection()
def run(arguments: argparse.Namespace) -> int:
    from nmt.system.text_file import TextFile
    from nmt.translation.checks.flagged_lines import FlaggedLines
    from nmt.translation.earlier_output import EarlierOutput

    checked = options.checked_options(arguments)
    file = TextFile.given(arguments.input, arguments.encoding)
    arguments.encoding = file.encoding
    format = _format(arguments, file)
    models = list(map(as_typed, arguments.models))
    flagged = FlaggedLines(keeps_all=bool(arguments.review), file=str(file), models=models)
    earlier = EarlierOutput(arguments.output)
    reads = _reads(arguments, format)
    with (
        _review_file(arguments, flagged, reads) if arguments.review else nullcontext(),
        opened_output(arguments.output, reads, is_expendable=earlier.is_expendable) as output,
    ):
        if format == "lines":
            _translate_lines(arguments, checked, file, output, flagged)
        else:
            output.write(_translate_document(arguments, checked, file, format, earlier, flagged))
    if flagged.needs_attention:
        hint = (
            ""
            if arguments.review or not flagged.count
            else "\n  --review FILE lists the lines with their reasons."
        )
        log.warning(flagged.summary() + ("" if "\n" in flagged.summary() else hint))
    elif arguments.review or arguments.strict:
        log.info(flagged.summary())
    return _FLAGGED_STATUS if arguments.strict and flagged.count else 0


def _format(arguments: argparse.Namespace, file: "TextFile") -> str:
    if arguments.json or arguments.n_best is not None:
        if arguments.format not in (None, "lines"):
            raise UserError(f"--json and --n-best write lines, not --format {arguments.format}.")
        return "lines"
    if (format := arguments.format or format_of(file)) != "lines":
        check_output_name(arguments.output, format)
        log.info(f"Reading {file} as {FORMATS[format].title}. --format lines reads plain lines.")
    elif not arguments.format:
        from nmt.documents.structure import check_is_plain

        check_is_plain(file, "--format")
    return format


def _reads(arguments: argparse.Namespace, format: str) -> list[str | Path]:
    """What no output may overwrite. The input is not among them, as it may be replaced."""
    from nmt.translation.files import files_in

    references = [*(arguments.glossary or ()), *(arguments.memory or ())]
    return [*arguments.models, *files_in(references, arguments.input, format)]


def _translate_lines(
    arguments: argparse.Namespace,
    checked: "Options",
    file: "TextFile",
    output: IO[bytes],
    flagged: "FlaggedLines",
) -> None:
    from nmt.translation.files import lines_of

    show = _as_json if arguments.json else _as_lines
    pipeline = options.open_pipeline(arguments, checked)
    flagged.warning = pipeline.model.warning_of_quality
    bar = pipeline.model.progress_bar
    # One bar needs a first pass over the file. On macOS, that would use up an open descriptor.
    is_open = arguments.input == "/dev/stdin" or is_descriptor(arguments.input)
    # Translations on a terminal would run into an open bar.
    has_one_bar = file.is_regular and not is_open and not output.isatty()
    has_text = False
    with bar("Translating", lines_of(file)) if has_one_bar else nullcontext():
        for lines in _chunks_as_they_come(lines_of(file)):
            label = f"Translating up to line {flagged.total + len(lines):,}"
            with nullcontext() if has_one_bar else bar(label, lines):
                results = pipeline.translate(lines, count(flagged.total + 1))
            output.write("".join(show(n_best, arguments.n_best) for n_best in results).encode())
            output.flush()
            for source, n_best in zip(lines, results, strict=True):
                flagged.add(source, n_best[0])
                has_text |= bool(source.strip())
    if has_text:
        pipeline.warn_if_unused()


def _translate_document(
    arguments: argparse.Namespace,
    checked: "Options",
    file: "TextFile",
    format: str,
    earlier: "EarlierOutput",
    flagged: "FlaggedLines",
) -> bytes:
    from nmt.documents.source import Source
    from nmt.translation.files import open_job, translate_document

    source = Source.read(file)
    pipeline = options.open_pipeline(arguments, checked)
    overrule = None if arguments.ignore_languages else "--ignore-languages"
    job = open_job(pipeline, source, format, earlier, overrule, flagged)
    with pipeline.model.progress_bar("Translating", job.lines):
        content = translate_document(pipeline, job)
    log.info(job.summary())
    return content


@contextmanager
def _review_file(
    arguments: argparse.Namespace, flagged: "FlaggedLines", reads: list[str | Path]
) -> Iterator[None]:
    """Open the file before the work starts, so that a wrong name is refused at once."""
    from nmt.reports.review import WRITERS

    path = arguments.review
    write = WRITERS[output_format(path, list(WRITERS), "--review")]
    others = [*reads, arguments.input, arguments.output]
    with opened_output(
        str(path), others, option="--review", is_expendable=is_page_or_plot
    ) as output:
        yield
        output.write(write(flagged))
    log.info(f"Wrote {path}.")


def _as_lines(translations: "NBest", n_best: int | None) -> str:
    """Fill up to `n_best` with empty lines, so that each source has equally many."""
    lacking = (n_best or 1) - len(translations)
    return "".join(f"{translation.text}\n" for translation in translations) + "\n" * lacking


def _as_json(translations: "NBest", n_best: int | None) -> str:
    every = {"n_best": [asdict(translation) for translation in translations]} if n_best else {}
    return json.dumps(asdict(translations[0]) | every, ensure_ascii=False) + "\n"


def _chunks_as_they_come(lines: Iterable[str]) -> Iterator[list[str]]:
    """Group lines into chunks. A chunk ends early when a pipe or a keyboard pauses."""
    arrivals: queue.Queue[str | Exception] = queue.Queue(_READ_AHEAD_LINES)
    threading.Thread(target=_read, args=(lines, arrivals), daemon=True).start()
    chunk: list[str] = []
    characters = 0
    while True:
        try:
            arrival = arrivals.get(timeout=_PATIENCE_SECONDS)
        except queue.Empty:
            arrival = None
        if isinstance(arrival, str):
            chunk.append(arrival)
            characters += len(arrival)
            if len(chunk) < _CHUNK_LINES and characters < _CHUNK_CHARACTERS:
                continue
        if chunk:
            yield chunk
            chunk = []
            characters = 0
        if isinstance(arrival, StopIteration):
            return
        if isinstance(arrival, Exception):
            raise arrival


def _read(lines: Iterable[str], arrivals: queue.Queue[str | Exception]) -> None:
    try:
        for line in lines:
            arrivals.put(line)
        arrivals.put(StopIteration())
    except Exception as error:
        arrivals.put(error)
