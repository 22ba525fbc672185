"""The mean and spread over seeds, and that table as CSV, Markdown or LaTeX for a paper."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import regex

from nmt.config.request import keys_that
from nmt.config.section import Is
from nmt.reports import as_cell
from nmt.reports.comparison import Group, Rows, RunRecord, difference_notes, each_once, grouped
from nmt.reports.conditions import (
    OVERLAP_TITLE,
    condition_notes,
    has_overlap,
    overlap_cell,
    worst_overlap,
)
from nmt.store.scores import ModelScores
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.text.metrics import METRIC_NAMES

NOTE = "± is the sample standard deviation over runs that differ only in their seed."
_METRICS = "bleu", "chrf", "chrfpp"
_CONDITIONS = "search", "pairs", "seen_in_training", "seen_in_validation", "overlap_is_complete"
_SEED = regex.compile(r"[-_/]?seed[=_-]?\d+")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {"±": r"$\pm$"} | {mark: f"\\{mark}" for mark in "&%$#_{}"}


class System(NamedTuple):
    """Runs that differ only in their seed, with each one's scores on one test set."""

    name: str
    scores: list[ModelScores]

    def figures(self, metric: str) -> list[str]:
        """The mean, and with several runs their standard deviation."""
        values = [getattr(score, metric) for score in self.scores]
        return [
            f"{figure:.2f}" for figure in [fmean(values), *([stdev(values)] if values[1:] else [])]
        ]


class Table(NamedTuple):
    title: str
    languages: Sequence[str]  # the source's and the target's
    systems: list[System]
    runs: Sequence[RunRecord]

    @property
    def rows(self) -> Rows:
        return _rows(self.systems)

    @property
    def notes(self) -> list[str]:
        signed = zip(_METRICS, _signatures(self.systems[0]), strict=True)
        named = [(system.name, scores) for system in self.systems for scores in system.scores]
        return [
            *condition_notes(named),
            *difference_notes(self.runs),
            NOTE,
            *(f"{METRIC_NAMES[metric]}: {signature}" for metric, signature in signed),
        ]


def _alike(runs: Sequence[RunRecord]) -> list[list[RunRecord]]:
    ignored = keys_that(Is.PER_COMMAND) | {"seed"}
    by_settings = defaultdict(list)
    for run in runs:
        settings = {key: value for key, value in run.settings.items() if key not in ignored}
        by_settings[repr([settings, run.corpus])].append(run)
    return list(by_settings.values())


def systems_of(group: Group) -> list[System]:
    return [
        System(_name(runs), [_scored_again(run, group) for run in runs])
        for runs in _alike(group.runs)
    ]


def _scored_again(run: RunRecord, group: Group) -> ModelScores:
    """So that all runs in a table are scored by one version of sacreBLEU."""
    assert run.scores
    scores = group.scorer.scores(run.hypotheses)
    return ModelScores(**dict(scores), search=run.scores.search, overlap=run.scores.overlap)


def _name(runs: Sequence[RunRecord]) -> str:
    if len(runs) == 1:
        return runs[0].name
    names = [_SEED.sub("", run.name) for run in runs]
    shared = os.path.commonprefix(names).rstrip("-_/= ")  # noqa: RUF071 (letters, not folders)
    return shared or ", ".join(run.name for run in runs)


def seed_rows(group: Group) -> Rows:
    """Empty unless some runs differ only in their seed."""
    has_seeds = group.test_set and any(runs[1:] for runs in _alike(group.runs))
    return _rows(systems_of(group)) if has_seeds else []


def mean_tables(runs: Sequence[RunRecord]) -> list[Table]:
    """The means over directions. Multilingual runs share a table if they share all test sets."""
    by_test_sets = defaultdict(list)
    tables = []
    for run in each_once(runs):
        if len(records := [record for record in runs if record.name == run.name]) > 1:
            by_test_sets[
                frozenset((record.direction, record.test_set) for record in records)
            ].append(run)
    for test_sets, members in by_test_sets.items():
        sides = zip(*(direction for direction, _ in test_sets), strict=True)
        languages = ["+".join(sorted(set(side))) for side in sides]
        systems = [
            System(_name(alike), [run.test for run in alike if run.test])
            for alike in _alike(members)
        ]
        title = f"The mean of {len(test_sets)} directions, {' to '.join(languages)}"
        tables.append(Table(title, languages, systems, members))
    return tables


def _rows(systems: Sequence[System]) -> Rows:
    rows = [["system", "runs", *(METRIC_NAMES[metric] for metric in _METRICS)]] + [
        [system.name, str(len(system.scores)), *(" ± ".join(system.figures(m)) for m in _METRICS)]
        for system in systems
    ]
    if not has_overlap([scores for system in systems for scores in system.scores]):
        return rows
    cells = [OVERLAP_TITLE, *(overlap_cell(system.scores) for system in systems)]
    return [[*row, cell] for row, cell in zip(rows, cells, strict=True)]


def _tables(runs: Sequence[RunRecord]) -> list[Table]:
    if not any(run.results for run in runs):
        raise UserError("none of these runs is finished and tested, so there is no score to write.")
    if unfinished := [run.name for run in runs if not run.results]:
        log.warning(
            f"These runs are not finished and tested, so left out: {', '.join(unfinished)}."
        )
    groups = (group for group in grouped(runs) if group.test_set)
    by_direction = [
        Table(group.title, group.runs[0].direction, systems_of(group), group.runs)
        for group in groups
    ]
    return by_direction + mean_tables(runs)


def _signatures(system: System) -> list[str]:
    return [getattr(system.scores[0], f"{metric}_signature") for metric in _METRICS]


def _condition_cells(system: System) -> list[object]:
    """For the columns in `_CONDITIONS`. An empty cell means that it is not known."""
    searches = (
        scores.search for s in system.scores for scores in [s, *(s.directions or {}).values()]
    )
    search = " and ".join(dict.fromkeys(str(search) for search in searches if search))
    overlap = worst_overlap(system.scores)
    counts = [overlap.pairs, overlap.in_training, overlap.in_validation] if overlap else [""] * 3
    return [search, *counts, str(bool(overlap and overlap.is_complete)).lower()]


def as_csv(runs: Sequence[RunRecord]) -> bytes:
    writer = csv.writer(output := io.StringIO(), lineterminator="\n")
    figures = [f"{metric}{suffix}" for metric in _METRICS for suffix in ("", "_sd")]
    signatures = [f"{metric}_signature" for metric in _METRICS]
    writer.writerow(
        [
            "test_set",
            "source_lang",
            "target_lang",
            "system",
            "runs",
            *figures,
            *signatures,
            *_CONDITIONS,
        ]
    )
    for number, (_, languages, systems, _) in enumerate(_tables(runs), 1):
        for system in systems:
            texts = map(as_cell, (*languages, system.name))
            cells = [cell for metric in _METRICS for cell in [*system.figures(metric), ""][:2]]
            cells += _signatures(system)
            writer.writerow([number, *texts, len(system.scores), *cells, *_condition_cells(system)])
    return output.getvalue().encode()


def as_markdown(runs: Sequence[RunRecord]) -> bytes:
    def escaped(text: str) -> str:
        return regex.sub(r"[\\`*_\[\]<>|&~$#!]", r"\\\g<0>", " ".join(text.split()))

    lines = []
    for table in _tables(runs):
        titles, *rows = (f"| {' | '.join(map(escaped, row))} |" for row in table.rows)
        rule = "|---" + "|--:" * (len(table.rows[0]) - 1) + "|"
        lines += [escaped(table.title), "", titles, rule, *rows, ""]
        lines += [*(f"- {escaped(note)}" for note in table.notes), ""]
    return "\n".join(lines).encode()


def as_latex(runs: Sequence[RunRecord]) -> bytes:
    def escaped(text: str) -> str:
        return " ".join(text.split()).translate(str.maketrans(_LATEX))

    lines = [r"% These tables need \usepackage{booktabs}."]
    for table in _tables(runs):
        titles, *rows = (rf"{' & '.join(map(escaped, row))} \\" for row in table.rows)
        lines += ["", *(f"% {' '.join(note.split())}" for note in [table.title, *table.notes])]
        columns = "l" + "r" * (len(table.rows[0]) - 1)
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", titles, r"\midrule"]
        lines += [*rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*lines, ""]).encode()
