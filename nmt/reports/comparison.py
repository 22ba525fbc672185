"""Runs and output files in tables. Only those with the same test set share a table."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt.config.request import differing_keys, keys_that
from nmt.config.section import Is
from nmt.corpus.test_sets import TestText, places_of
from nmt.reports.conditions import OVERLAP_TITLE, condition_notes, has_overlap, overlap_cell
from nmt.reports.records import RunRecord, TestSet
from nmt.reports.significance import EXPLANATION, Estimate, Samples, estimates_of, resampled
from nmt.store.scores import ModelScores
from nmt.text.languages import count_words
from nmt.text.metrics import METRIC_NAMES, SCORING_LABELS, Scorer, Statistics

Rows = list[list[str]]  # the first holds the titles

_MAX_BUCKETS = 8
_BUCKET_SENTENCES = 100
_SAMPLE_LINES = 200


class Bucket(NamedTuple):
    """Test sentences of similar length."""

    lengths: list[int]
    bleu: list[float]  # of each run
    ratio: list[float]  # of each run's length to the references'

    @property
    def span(self) -> str:
        return "–".join(map(str, sorted({min(self.lengths), max(self.lengths)})))


@dataclass(frozen=True)
class Group:
    """Runs that have the same test set."""

    runs: list[RunRecord]
    test_set: TestSet | None  # unfinished runs have none
    title: str
    _statistics: dict[str, list[Statistics]] = field(default_factory=dict)
    _samples: dict[tuple[str, str | None], Samples] = field(default_factory=dict)

    @property
    def sizes(self) -> Mapping[str, int]:
        """Those of the named sets in its test set."""
        return max((run.sizes for run in self.runs), key=len)

    @cached_property
    def columns(self) -> list[list[str]]:
        """The sources, and each set of references."""
        assert self.test_set
        return TestText(list(zip(*self.test_set[:2], strict=True)), self.sizes).columns

    @cached_property
    def has_sources(self) -> bool:
        return any(self.columns[0])

    @cached_property
    def scorer(self) -> Scorer:
        assert self.test_set
        return Scorer(self.columns[1:], self.test_set.target_lang)

    def statistics(self, metric: str) -> list[Statistics]:
        if metric not in self._statistics:
            systems = [run.hypotheses for run in self.runs]
            self._statistics[metric] = self.scorer.statistics(metric, systems)
        return self._statistics[metric]

    def samples(self, metric: str, name: str | None = None) -> Samples:
        """On the set of this name, or else on all."""
        if (metric, name) not in self._samples:
            lines = dict(places_of(self.sizes))[name] if name else slice(None)
            runs = [of_run[lines] for of_run in self.statistics(metric)]
            self._samples[metric, name] = resampled(self.scorer, metric, runs)
        return self._samples[metric, name]

    def estimates(self, metric: str, name: str | None = None) -> list[Estimate]:
        return estimates_of(self.samples(metric, name))

    @cached_property
    def score_rows(self) -> Rows:
        if self.test_set is None:
            titles = ["run", "parameters", "steps", "minutes", "best valid BLEU"]
            return [titles, *map(_progress_cells, self.runs)]
        titles = ["run", "parameters", "steps", "minutes", "tokens/s", "valid BLEU", "valid PPL"]
        titles = titles if any(run.is_run for run in self.runs) else ["system"]
        rows = [titles + self._with_p("test BLEU", "p") + self._with_p("test chrF", "p")]
        by_run = zip(self.runs, self.estimates("bleu"), self.estimates("chrf"), strict=True)
        for run, bleu, chrf in by_run:
            cells = _training_cells(run) if run.is_run else [run.name, *[""] * (len(titles) - 1)]
            rows.append(cells + self._cells(bleu) + self._cells(chrf))
        if has_overlap(self.stored_scores):
            cells = [
                OVERLAP_TITLE,
                *(overlap_cell([run.scores] if run.scores else []) for run in self.runs),
            ]
            rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
        return rows

    @property
    def stored_scores(self) -> list[ModelScores]:
        return [run.scores for run in self.runs if run.scores]

    def _cells(self, estimate: Estimate) -> list[str]:
        p_value = "" if estimate.p_value is None else f"{estimate.p_value:.3f}"
        return self._with_p(estimate.with_margin, p_value)

    def _with_p(self, cell: str, p_cell: str) -> list[str]:
        return [cell, p_cell] if len(self.runs) > 1 else [cell]

    @property
    def notes(self) -> list[str]:
        """Read these after `score_rows`: sacreBLEU knows its signature only after scoring."""
        if self.test_set is None:
            return []
        signatures = [
            f"{METRIC_NAMES[metric]}: {self.scorer.signature(metric)}"
            for metric in ("bleu", "chrf")
        ]
        is_multilingual = any(run.test and run.test.directions for run in self.runs)
        means = ["A multilingual run's validation scores are means over all its directions."]
        return [
            *condition_notes(
                [(run.name, run.scores) for run in self.runs if run.scores], len(self.runs)
            ),
            *_validation_notes(self.runs),
            *difference_notes(self.runs),
            *EXPLANATION[: len(self.runs)],
            *means * is_multilingual,
            *signatures,
        ]

    @cached_property
    def _lengths(self) -> NDArray[np.int_]:
        return np.array(list(map(count_words, self.columns[not self.has_sources])))

    @cached_property
    def buckets(self) -> list[Bucket]:
        """By the source's length, or else the reference's. They are about equally full."""
        lengths = self._lengths
        count = min(max(1, len(lengths) // _BUCKET_SENTENCES), _MAX_BUCKETS)
        limits = np.quantile(lengths, np.arange(1, count + 1) / count, method="lower")
        assigned = np.searchsorted(limits, lengths)
        return [self._bucket(assigned == bucket) for bucket in np.unique(assigned)]

    @cached_property
    def all_lines(self) -> Bucket:
        return self._bucket(self._lengths >= 0)

    def _bucket(self, is_member: NDArray[np.bool_]) -> Bucket:
        sums = [lines[is_member].sum(axis=0) for lines in self.statistics("bleu")]
        return Bucket(
            self._lengths[is_member].tolist(),
            [self.scorer.score_of("bleu", counts) for counts in sums],
            [float(counts[0] / max(1, counts[1])) for counts in sums],
        )

    @property
    def sample_lines(self) -> range:
        count = len(self.runs[0].hypotheses)
        return range(0, count, -(-count // _SAMPLE_LINES))


def grouped(runs: Sequence[RunRecord]) -> list[Group]:
    by_test_set: dict[TestSet | None, list[RunRecord]] = defaultdict(list)
    for run in runs:
        by_test_set[run.test_set].append(run)
    unfinished = by_test_set.pop(None, [])
    groups = []
    for number, (test_set, members) in enumerate(by_test_set.items(), start=1):
        assert test_set
        title = f"Test set{f' {number}' if len(by_test_set) > 1 else ''}: "
        title += f"{len(test_set.sources):,} pairs, "
        source, target = members[0].direction
        title += f"{source} to {target}" if source else f"into {target}"
        if len(by_test_set) > 1:
            title += ". Its scores do not compare with another set's."
        groups.append(Group(members, test_set, title))
    return groups + ([Group(unfinished, None, "Not finished, or not tested")] if unfinished else [])


def each_once(runs: Sequence[RunRecord]) -> list[RunRecord]:
    """One record for each run, whatever its number of directions."""
    return list({run.name: run for run in runs}.values())


def differing_settings(runs: Sequence[RunRecord]) -> Rows:
    rows = [["setting", *(run.name for run in runs)]]
    keys = dict.fromkeys(key for run in runs for key in run.settings if key != "run_dir")
    for key in sorted(keys, key=lambda key: key.rpartition(".")[0]):
        values = [_as_typed(run.settings.get(key, "–")) for run in runs]
        if len(set(values)) > 1:
            rows.append([key, *values])
    return rows


def difference_notes(runs: Sequence[RunRecord]) -> list[str]:
    """Name every setting in which the runs differ, since the recipe may have added to a sweep's."""
    keys = differing_keys([run.settings for run in runs])
    keys = [key for key in keys if key not in keys_that(Is.PER_COMMAND)]
    return [f"The runs differ in: {', '.join(keys)}"] if keys else []


def _validation_notes(runs: Sequence[RunRecord]) -> Iterator[str]:
    for run in runs:
        valid = run.results.valid if run.results else None
        if valid and valid.scoring:
            yield f"The validation BLEU is {SCORING_LABELS[valid.scoring]} ({run.name})"
        if valid and valid.overlap and valid.overlap.in_training:
            yield f"Overlap of the validation set: {valid.overlap} ({run.name})"


def _as_typed(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "null" if value is None else str(value)


def _training_cells(run: RunRecord) -> list[str]:
    results = run.results
    assert results
    return [
        run.name,
        f"{run.parameters:,}" if run.parameters else "",
        f"{results.steps:,}",
        f"{results.seconds / 60:.1f}",
        f"{results.target_tokens / max(results.train_seconds, 0.01):,.0f}",
        f"{results.valid.bleu:.2f}",
        f"{results.valid.perplexity:.2f}",
    ]


def _progress_cells(run: RunRecord) -> list[str]:
    last = run.metrics[-1] if run.metrics else {"step": 0, "seconds": 0}
    scores = [row["valid_bleu"] for row in run.metrics if "valid_bleu" in row]
    return [
        run.name,
        f"{run.parameters:,}" if run.parameters else "",
        f"{last['step']:,}",
        f"{last['seconds'] / 60:.1f}",
        f"{max(scores):.2f}" if scores else "",
    ]
