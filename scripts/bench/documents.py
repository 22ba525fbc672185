"""How much of an emptied PO or XLIFF file is filled, how well, and how the time grows with size.

    python -m scripts.bench documents runs/en-de de.po de.xliff --grow page.md talk.srt report.docx

The translations that a file had are the references. A larger document is synthetic: it repeats the
file's content. Each text is then translated anew, though the product would translate a repeat once.
"""

import io
import zipfile
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

import regex
from sacrebleu import corpus_chrf

from nmt.config.options import LoadOptions
from nmt.documents import format_of, open_document
from nmt.documents.document import plain
from nmt.documents.po_catalogue import Catalogue
from nmt.documents.source import Source
from nmt.documents.xliff_file import XliffFile, content_of
from nmt.system.console import console_output
from nmt.system.text_file import TextFile
from nmt.translation.documents import DocumentJob
from nmt.translation.files import translate_document
from nmt.translation.loading import load_models
from nmt.translation.pipeline import Pipeline
from scripts.bench import harness
from scripts.bench.harness import Turn

# The part of each format that can be repeated. Without a pattern, it is the whole file.
_BODIES = {
    "po": rb"(?<=\n\n).*",
    "xliff": rb"<file\b.*</file>",
    "vtt": rb"(?<=\n\n).*",
    "android": rb"<string\b.*(?=</resources>)",
    "docx": rb"(?<=<w:body>).*(?=<w:sectPr)",
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model")
    add("translated", nargs="*", metavar="FILE", help="PO or XLIFF files to empty and fill again")
    add("--grow", nargs="+", default=[], metavar="FILE", help="time these at ten times their size")
    harness.add_rounds(parser, 3)


def run(arguments: Namespace) -> None:
    harness.print_machine()
    with console_output(quiet=True):
        pipeline = Pipeline.of(
            load_models([Path(arguments.model)], LoadOptions()).towards(None, None)
        )
        for name in arguments.translated:
            _score(pipeline, Source.read(TextFile(name)), arguments.folder)
        for name in arguments.grow:
            _time(pipeline, emptied(Source.read(TextFile(name)))[0], arguments.rounds)


def emptied(source: Source) -> tuple[Source, list[str]]:
    """The file without its translations, and those that belong to its units."""
    format = format_of(source.file)
    references = []
    if format == "po":
        catalogue = Catalogue(source)
        for entry in catalogue.entries:
            references += (form for form in entry.forms if _has_letters(entry.sources[0]))
            for place in entry.found.spans("str"):
                catalogue.file.replace(*place, lambda: ' ""')
        return Source(source.file, catalogue.file.write()), references
    if format == "xliff":
        xliff = XliffFile(source)
        for segment in [each for file in xliff.files for each in xliff.segments(file)]:
            if _has_letters(plain(content_of(segment.source))):
                references.append(
                    plain(content_of(segment.target)) if segment.is_translated else ""
                )
        for target in list(xliff.root.iter("{*}target")):
            target.getparent().remove(target)
        return Source(source.file, xliff.write()), references
    return source, references


def _has_letters(text: str) -> bool:
    """Other text is copied, and is no unit."""
    return any(map(str.isalpha, text))


def _job(pipeline: Pipeline, source: Source) -> DocumentJob:
    document = open_document(source, format_of(source.file), pipeline.direction[1])
    return DocumentJob(document, pipeline.direction[0])


def _score(pipeline: Pipeline, given: Source, folder: Path) -> None:
    source, references = emptied(given)
    job = _job(pipeline, source)
    (folder / Path(str(given)).name).write_bytes(translate_document(pipeline, job))
    units = job.document.units
    filled = sum(unit.translation is not None for unit in units)
    print(f"\n{given}: {filled:,} of {len(units):,} filled ({filled / len(units):.1%})")
    pairs = [(unit, text) for unit, text in zip(units, references, strict=True) if text]
    for name, is_flagged in {"flagged": True, "unflagged": False}.items():
        if own := [(u, text) for u, text in pairs if bool(u.notes) == is_flagged]:
            found = [plain(unit.translation or []) for unit, _ in own]
            score = corpus_chrf(found, [[text for _, text in own]]).score
            print(f"  {name:12}{len(own):6,} segments, chrF {score:.1f}", flush=True)


def _repeated(content: bytes, format: str, times: int) -> bytes:
    if format == "json":
        return b"[%s]" % b",".join([content] * times)
    body = regex.compile(_BODIES.get(format, rb".+"), regex.DOTALL)
    return body.sub(lambda found: b"\n".join([found[0]] * times), content, count=1)


def _grown(source: Source, times: int) -> Source:
    if (format := format_of(source.file)) != "docx":
        return Source(source.file, _repeated(source.content, format, times))
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(source.content)) as old, zipfile.ZipFile(output, "w") as new:
        for name in old.namelist():
            new.writestr(
                name, _repeated(old.read(name), format, times if name == "word/document.xml" else 1)
            )
    return Source(source.file, output.getvalue())


def _time(pipeline: Pipeline, source: Source, rounds: int) -> None:

    def turn(given: Source, has_model: bool) -> Turn:
        with harness.timed() as timed:
            job = _job(pipeline, given)
            lines = list(job.lines) * (1 if given is source else 10)
            found = pipeline.translate(lines) if has_model else [[results[e]] for e in lines]
            results.update(zip(lines, (best for (best,) in found), strict=True))
            job.finish(results)
        timed.amount = 1
        return timed

    large = _grown(source, 10)
    results = {}
    print(f"\n{source}, and ten times its size", flush=True)
    for name, has_model in {"in all": True, "without the model": False}.items():
        turn(source, has_model)
        systems = {n: partial(turn, each, has_model) for n, each in enumerate((source, large))}
        turns = harness.take_turns(systems, rounds, warm_up=0)
        seconds = [each.seconds for each in turns[0]]
        ratio = harness.ratios(*turns.values())
        print(
            f"  {name:20}{harness.spread(seconds, '.3f')} s; times {harness.spread(ratio, '.1f')}"
        )
