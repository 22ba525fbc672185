"""Files of translations, from any system, as records that stand beside those of runs."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nmt.corpus.readers import read_lines
from nmt.corpus.scored_files import read_scored, warn_of_shifts
from nmt.corpus.test_sets import places_of
from nmt.reports.records import RunRecord, TestSet, read_runs, short_names
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.text.identification import commonest_language
from nmt.text.languages import base_language
from nmt.text.tokenizer import normalise


@dataclass(frozen=True)
class GivenText:
    """What the command says of the text that its output files translate."""

    references: Sequence[str] = ()
    source: str | None = None
    source_lang: str | None = None
    target_lang: str | None = None
    encoding: str = "utf-8"


def read_systems(paths: Sequence[Path], given: GivenText) -> list[RunRecord]:
    """Runs and files, in their order. A run is scored on the set that the files translate."""
    is_file = {
        path: not path.is_dir() and (path.exists() or bool(given.references)) for path in paths
    }
    if not any(is_file.values()) and (given.references or given.source):
        raise UserError("--reference and --source are for output files. A run has its own.")
    if given.source and not given.references:
        raise UserError("--source needs --reference.")
    names = short_names(paths)
    runs = read_runs([path for path in names if not is_file[path]], names)
    if not (files := [path for path in names if is_file[path]]):
        return runs
    read = _with_references if given.references else _without_references
    model, outputs = read(files, runs, given)
    assert model.test_set
    records = [next((p for p in _parts(run) if p.test_set == model.test_set), run) for run in runs]
    tested = RunRecord("", test_set=model.test_set, direction=model.direction, sizes=model.sizes)
    for path, lines in zip(files, outputs, strict=True):
        warn_of_shifts(str(path), lines, model.test_set.references)
        records.append(replace(tested, name=names[path], hypotheses=lines))
    order = list(names.values())
    return sorted(records, key=lambda record: order.index(record.name))


def _parts(run: RunRecord) -> Iterator[RunRecord]:
    """The run on all its test sets, and on each alone."""
    if not run.test_set:
        return
    yield run
    sources, references, language = run.test_set
    for name, lines in places_of(run.sizes) if len(run.sizes) > 1 else ():
        yield replace(
            run,
            test_set=TestSet(sources[lines], references[lines], language),
            hypotheses=run.hypotheses[lines],
            sizes={name: run.sizes[name]},
            scores=(run.scores and run.scores.sets and run.scores.sets[name]) or None,
        )


def _with_references(
    files: Sequence[Path], runs: Sequence[RunRecord], given: GivenText
) -> tuple[RunRecord, list[list[str]]]:
    """A record that has the files' test set, and each file's lines."""
    names = [*map(os.fspath, files), *filter(None, [given.source])]
    texts, columns = read_scored(names, list(given.references), given.encoding)
    rows = ([text.replace("\t", " ") for text in row] for row in zip(*columns, strict=True))
    references = tuple(map("\t".join, rows))
    sources = tuple(texts.pop()) if given.source else ("",) * len(references)
    plain = list(map(normalise, references))
    for part in (part for run in runs for part in _parts(run)):
        if part.test_set and list(map(normalise, part.test_set.references)) == plain:
            return part, texts
    if runs:
        log.warning("No run was tested on these references, so the files stand in their own table.")
    source_lang = given.source_lang or (commonest_language(sources) if given.source else "")
    target_lang = given.target_lang or commonest_language(columns[0])
    if not given.target_lang or (given.source and not given.source_lang):
        guessed = " to ".join(filter(None, [source_lang, target_lang]))
        log.info(f"The text seems to be {guessed}. --source-lang and --target-lang overrule that.")
    test_set = TestSet(sources, references, base_language(target_lang))
    return RunRecord("", test_set=test_set, direction=(source_lang, target_lang)), texts


def _without_references(
    files: Sequence[Path], runs: Sequence[RunRecord], given: GivenText
) -> tuple[RunRecord, list[list[str]]]:
    """The files translate the one test set of the runs that is as long as they are."""
    if not (parts := [part for run in runs for part in _parts(run)]):
        raise UserError(f"{files[0]} is no run directory. An output file needs --reference.")
    texts = [list(read_lines(TextFile(path, given.encoding))) for path in files]
    for path, lines in zip(files, texts, strict=True):
        fitting = {part.test_set: part for part in parts if len(part.hypotheses) == len(lines)}
        if not fitting:
            lengths = " or ".join(dict.fromkeys(f"{len(part.hypotheses):,}" for part in parts))
            raise UserError(f"{path} has {len(lines):,} lines, but its test set has {lengths}.")
        if len(fitting) > 1:
            raise UserError(f"several test sets are as long as {path}. Name one with --reference.")
        parts = list(fitting.values())
    return parts[0], texts
