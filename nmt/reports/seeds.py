"""Systems in a table for a paper: the mean and spread over seeds, and significant differences."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from nmt.config.request import keys_that
from nmt.config.section import Is
from nmt.reports import significance
from nmt.reports.comparison import Group, Rows, difference_notes, each_once
from nmt.reports.conditions import OVERLAP_TITLE, condition_notes, has_overlap, overlap_cell
from nmt.reports.records import RunRecord
from nmt.reports.significance import Samples
from nmt.store.scores import ModelScores
from nmt.text.metrics import METRIC_NAMES

METRICS = "bleu", "chrf", "chrfpp"
MARK = "†"
_SPREAD = "± is the sample standard deviation over runs that differ only in their seed."
_SEED = regex.compile(r"[-_/]?seed[=_-]?\d+")


class Column(NamedTuple):
    metric: str
    test_set: str | None = None  # or else all of them together


class System(NamedTuple):
    """Runs that differ only in their seed, or one output file."""

    name: str
    samples: dict[Column, Samples]
    scores: list[ModelScores]  # as the runs stored them, with their search and overlap

    @property
    def runs(self) -> int:
        return len(next(iter(self.samples.values())))

    def figures(self, column: Column) -> list[str]:
        """The mean, and with several runs their standard deviation."""
        values = self.samples[column][:, 0]
        spread = [values.std(ddof=1)] if len(values) > 1 else []
        return [f"{figure:.2f}" for figure in [values.mean(), *spread]]


class Table(NamedTuple):
    title: str
    languages: Sequence[str]  # the source's and the target's
    systems: list[System]  # the others are tested against the first
    runs: Sequence[RunRecord]
    signatures: dict[str, str]  # by metric

    @property
    def columns(self) -> list[Column]:
        return list(self.systems[0].samples)

    def p_value(self, system: System, column: Column) -> float | None:
        first = self.systems[0]
        if system is first:
            return None
        return significance.p_value(first.samples[column], system.samples[column])

    def is_significant(self, system: System, column: Column) -> bool:
        p_value = self.p_value(system, column)
        return p_value is not None and p_value < significance.LEVEL

    def test_of(self, system: System) -> str:
        first = self.systems[0]
        return "" if system is first else significance.name_of_test(first.runs, system.runs)

    @property
    def rows(self) -> Rows:
        everything = "all" if any(column.test_set for column in self.columns) else ""
        titles = (f"{name or everything} {METRIC_NAMES[metric]}" for metric, name in self.columns)
        rows = [["system", "runs", *map(str.lstrip, titles)]]
        for system in self.systems:
            cells = (
                " ± ".join(system.figures(column)) + MARK * self.is_significant(system, column)
                for column in self.columns
            )
            rows.append([system.name, str(system.runs), *cells])
        if not has_overlap([scores for system in self.systems for scores in system.scores]):
            return rows
        overlaps = [OVERLAP_TITLE, *(overlap_cell(system.scores) for system in self.systems)]
        return [[*row, cell] for row, cell in zip(rows, overlaps, strict=True)]

    @property
    def legend(self) -> list[str]:
        """What the signs in its cells mean."""
        first, *others = self.systems
        names_by_test = defaultdict(list)
        for system in others:
            names_by_test[self.test_of(system)].append(system.name)
        return [
            *[_SPREAD] * any(system.runs > 1 for system in self.systems),
            *(
                f"{MARK} differs from {first.name} at p under {significance.LEVEL}, by {test}"
                + f" ({', '.join(names)})" * (len(names_by_test) > 1)
                + "."
                for test, names in names_by_test.items()
            ),
        ]

    @property
    def notes(self) -> list[str]:
        named = [(system.name, scores) for system in self.systems for scores in system.scores]
        return [
            *condition_notes(named, len(self.systems)),
            *difference_notes(self.runs),
            *self.legend,
            *(f"{METRIC_NAMES[metric]}: {text}" for metric, text in self.signatures.items()),
        ]


def _alike(runs: Sequence[RunRecord]) -> list[list[int]]:
    """The places of each system's runs."""
    ignored = keys_that(Is.PER_COMMAND) | {"seed"}
    by_settings = defaultdict(list)
    for place, run in enumerate(runs):
        settings = {key: value for key, value in run.settings.items() if key not in ignored}
        by_settings[repr([settings, run.corpus]) if run.is_run else run.name].append(place)
    return list(by_settings.values())


def _name(runs: Sequence[RunRecord]) -> str:
    if len(runs) == 1:
        return runs[0].name
    names = [_SEED.sub("", run.name) for run in runs]
    shared = os.path.commonprefix(names).rstrip("-_/= ")  # noqa: RUF071 (letters, not folders)
    return shared or ", ".join(run.name for run in runs)


def _columns(test_sets: Sequence[str]) -> list[Column]:
    several = test_sets if test_sets[1:] else ()
    of_each = [Column(metric, name) for name in several for metric in METRICS[:2]]
    return of_each + list(map(Column, METRICS))


def _systems(
    runs: Sequence[RunRecord], samples: dict[Column, Samples], scores: Sequence[ModelScores | None]
) -> list[System]:
    return [
        System(
            _name([runs[place] for place in places]),
            {column: of_runs[places] for column, of_runs in samples.items()},
            list(filter(None, (scores[place] for place in places))),
        )
        for places in _alike(runs)
    ]


def table_of(group: Group) -> Table:
    samples = {column: group.samples(*column) for column in _columns(list(group.sizes))}
    systems = _systems(group.runs, samples, [run.scores for run in group.runs])
    signatures = {metric: group.scorer.signature(metric) for metric in METRICS}
    return Table(group.title, group.runs[0].direction, systems, group.runs, signatures)


def further_table(group: Group) -> Table | None:
    """The table, if it says more than each run's own scores: of seeds, or of several test sets."""
    has_more = len(group.sizes) > 1 or any(places[1:] for places in _alike(group.runs))
    return table_of(group) if group.test_set and has_more else None


def mean_tables(groups: Sequence[Group]) -> list[Table]:
    """The means over directions. Multilingual runs share a table if they share all test sets."""
    places = defaultdict[str, list[tuple[int, int]]](list)  # each run's groups, and its row there
    for number, group in enumerate(groups):
        for row, run in enumerate(group.runs):
            places[run.name].append((number, row))
    by_groups = defaultdict(list)
    for run in each_once([run for group in groups for run in group.runs]):
        if len(places[run.name]) > 1:
            by_groups[tuple(number for number, _ in places[run.name])].append(run)
    tables = []
    for numbers, runs in by_groups.items():
        shared = [groups[number] for number in numbers]
        samples = {}
        for column in _columns(list(dict.fromkeys(name for g in shared for name in g.sizes))):
            having = [n for n in numbers if column.test_set in (None, *groups[n].sizes)]
            by_run = (
                [groups[n].samples(*column)[row] for n, row in places[run.name] if n in having]
                for run in runs
            )
            samples[column] = np.array([np.mean(of_run, axis=0) for of_run in by_run])
        directions = [groups[n].runs[row].direction for n, row in places[runs[0].name]]
        languages = ["+".join(sorted(set(side))) for side in zip(*directions, strict=True)]
        title = f"The mean of {len(shared)} directions, {' to '.join(languages)}"
        signatures = {
            metric: " and ".join(dict.fromkeys(group.scorer.signature(metric) for group in shared))
            for metric in METRICS
        }
        systems = _systems(runs, samples, [run.test for run in runs])
        tables.append(Table(title, languages, systems, runs, signatures))
    return tables


def all_tables(groups: Sequence[Group]) -> list[Table]:
    return [table_of(group) for group in groups if group.test_set] + mean_tables(groups)
