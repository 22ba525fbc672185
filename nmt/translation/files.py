"""Translating a file, for the command and for `Translator.translate_file`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from nmt.config.options import Options, ReadOptions, checked
from nmt.data.readers import read_lines
from nmt.documents import FORMATS, check_output_name, format_of, open_document
from nmt.documents.source import Source
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.outputs import opened_output
from nmt.system.text_file import TextFile
from nmt.system.workers import chunked
from nmt.translation.arguments import FilePath, checked_path
from nmt.translation.documents import COUNTS, DocumentJob, check_languages
from nmt.translation.memory import Memory
from nmt.translation.result import Translation
from nmt.translation.terms.glossary import Glossary

if TYPE_CHECKING:
    from nmt.translation.translator import Translator

_LINES_AT_ONCE = 4096


def translate_document(
    translator: "Translator",
    job: DocumentJob,
    options: Options,
    glossary: Glossary | None,
    memory: Memory | None,
) -> bytes:
    found: dict[str, Translation] = {}
    for lines in chunked(job.lines, _LINES_AT_ONCE):
        segments = zip(translator._segments(lines, options), lines, strict=True)
        placed = [replace(segment, line=job.lines[line]) for segment, line in segments]
        results = translator._translate(placed, options, glossary, memory)
        found |= {line: best for line, (best,) in zip(lines, results, strict=True)}
    if glossary and found:
        glossary.warn_if_unused(translator._direction[0])
    return job.finish(found)


def translate_file(
    translator: "Translator",
    source: FilePath,
    target: FilePath,
    options: Options,
    glossary: Glossary | None,
    format: str | None,
    encoding: str,
    memories: FilePath | Sequence[FilePath],
    ignore_languages: bool,
) -> dict[str, int]:
    """It takes the arguments of the Python API."""
    encoding, direction = (
        checked(ReadOptions, {"encoding": encoding}).encoding,
        translator._direction,
    )
    memories = [memories] if isinstance(memories, str | os.PathLike) else memories
    file, *files = (
        TextFile(checked_path(each, "a file is given by its path"), encoding, "encoding")
        for each in (source, *memories)
    )
    output = str(checked_path(target, "the target is a path"))
    if (format := format or format_of(file)) not in FORMATS:
        raise UserError(f"format should be one of {', '.join(FORMATS)}.")
    if format == "lines":  # as the command reads them
        given = Source(
            replace(file, encoding="utf-8"), "".join(f"{e}\n" for e in read_lines(file)).encode()
        )
    else:
        check_output_name(output, format)
        given = Source.read(file)
    document = open_document(given, format, direction[1])
    if not ignore_languages:
        check_languages(document, direction, "ignore_languages=True")
    memory = Memory.read(files, *direction)
    job = DocumentJob(document, direction[0], memory)
    with opened_output(output) as stream:
        stream.write(translate_document(translator, job, options, glossary, memory))
    if job.flagged.count:
        log.warning(job.flagged.summary())
    return {name: job.counts[name] for name in COUNTS}
