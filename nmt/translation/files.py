"""Translating a file, for the command and for `Translator.translate_file`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nmt.corpus.readers import BILINGUAL_ENDINGS, read_lines
from nmt.documents import FORMATS, check_output_name, format_of
from nmt.documents.source import Source
from nmt.documents.structure import check_is_plain, is_test_set
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.outputs import is_same_file, opened_output
from nmt.system.text_file import TextFile
from nmt.system.workers import chunked
from nmt.translation.checks.flagged_lines import FlaggedLines
from nmt.translation.documents import COUNTS, DocumentJob, check_languages
from nmt.translation.earlier_output import EarlierOutput
from nmt.translation.pipeline import Pipeline
from nmt.translation.result import Translation

_LINES_AT_ONCE = 4096


def lines_of(file: TextFile) -> Iterator[str]:
    return read_lines(file) if is_test_set(file) else iter(file)


def files_in(references: Sequence[str], source: str, format: str) -> Iterator[str | Path]:
    """The files of these memories and glossaries. The source may be filled in a memory's folder."""
    is_only_filled = FORMATS[format].is_bilingual
    for name in references:
        yield name
        for path in Path(name).rglob("*") if Path(name).is_dir() else ():
            is_memory = path.suffix.lower() in BILINGUAL_ENDINGS
            if is_memory and not (is_only_filled and is_same_file(path, source)):
                yield path


def open_job(
    pipeline: Pipeline,
    source: Source,
    format: str,
    earlier: EarlierOutput,
    overrule: str | None,
    flagged: FlaggedLines | None = None,
) -> DocumentJob:
    """`overrule` names the option that skips the check of languages. None skips it."""
    source_lang, target_lang = pipeline.direction
    document = earlier.document(source, format, target_lang)
    if overrule:
        check_languages(document, pipeline.direction, overrule)
    job = DocumentJob(document, source_lang, pipeline.task.memory, flagged)
    job.flagged.warning = pipeline.model.warning_of_quality
    return job


def translate_document(pipeline: Pipeline, job: DocumentJob) -> bytes:
    translations: dict[str, Translation] = {}
    for lines in chunked(job.lines, _LINES_AT_ONCE):
        results = pipeline.translate(lines, [job.lines[line] for line in lines])
        translations |= {line: best for line, (best,) in zip(lines, results, strict=True)}
    if translations:
        pipeline.warn_if_unused()
    return job.finish(translations)


def translate_file(
    pipeline: Pipeline,
    file: TextFile,
    output: str,
    reads: Sequence[str],
    format: str | None,
    ignore_languages: bool,
) -> dict[str, int]:
    """What `Translator.translate_file` does. It `reads` these memories and glossaries."""
    if not format and (format := format_of(file)) == "lines":
        check_is_plain(file, "format=")
    if format not in FORMATS:
        raise UserError(f"format should be one of {', '.join(FORMATS)}.")
    if format == "lines":  # as the command reads them
        text = "".join(f"{line}\n" for line in lines_of(file))
        source = Source(replace(file, encoding="utf-8"), text.encode())
    else:
        check_output_name(output, format)
        source = Source.read(file)
    earlier = EarlierOutput(output)
    protected = files_in(reads, str(file.path), format)
    with opened_output(
        output, protected, option="the target", is_expendable=earlier.is_expendable
    ) as stream:
        overrule = None if ignore_languages else "ignore_languages=True"
        job = open_job(pipeline, source, format, earlier, overrule)
        stream.write(translate_document(pipeline, job))
    if job.flagged.needs_attention:
        log.warning(job.flagged.summary())
    return {name: job.counts[name] for name in COUNTS}
