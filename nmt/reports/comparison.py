"""Runs read from their directories, in tables. Only runs with the same test set share a table."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

from nmt.config.options import Options
from nmt.config.request import Values, differing_keys, keys_that, values_of
from nmt.config.section import Is
from nmt.config.settings import Direction, Settings
from nmt.corpus.directions import name_of
from nmt.corpus.overlap import columns_of
from nmt.reports.conditions import OVERLAP_TITLE, condition_notes, has_overlap, overlap_cell
from nmt.reports.significance import EXPLANATION, Estimate, estimates
from nmt.store.model_config import CONFIG, WEIGHTS, ModelConfig
from nmt.store.results import Results, TestScores
from nmt.store.run_dir import RunDir
from nmt.store.scores import ModelScores, Search, stored_limits
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.text.languages import base_language, count_words
from nmt.text.metrics import SCORING_LABELS, Scorer

Rows = list[list[str]]  # the first holds the titles

_MAX_BUCKETS = 8
_BUCKET_SENTENCES = 100
_SAMPLE_LINES = 200


class TestSet(NamedTuple):
    sources: tuple[str, ...]
    references: tuple[str, ...]
    target_lang: str


@dataclass(frozen=True)
class RunRecord:
    """What a run has left in its directory. The run may still be training."""

    name: str
    settings: Values
    metrics: list[dict[str, float]]
    parameters: int | None
    valid_set: tuple[str, ...]  # equal for runs with the same validation set
    corpus: dict[str, str]  # the fingerprints of its text
    # Only a finished run has the rest. A multilingual one has a record for each direction.
    results: Results | None = None
    test_set: TestSet | None = None
    hypotheses: Sequence[str] = ()
    direction: Direction = ("", "")
    scores: ModelScores | None = None  # of that direction, as they were stored

    @property
    def test(self) -> TestScores | None:
        return self.results.test if self.results else None


class Bucket(NamedTuple):
    """Test sentences of similar length."""

    lengths: list[int]
    bleu: list[float]  # of each run


@dataclass(frozen=True)
class Group:
    """Runs that have the same test set."""

    runs: list[RunRecord]
    test_set: TestSet | None  # unfinished runs have none
    title: str

    @cached_property
    def scorer(self) -> Scorer:
        assert self.test_set
        sources, references, target_lang = self.test_set
        _, *columns = columns_of(list(zip(sources, references, strict=True)))
        return Scorer(columns, target_lang)

    @cached_property
    def score_rows(self) -> Rows:
        if self.test_set is None:
            titles = ["run", "parameters", "steps", "minutes", "best valid BLEU"]
            return [titles, *map(_progress_cells, self.runs)]
        titles = ["run", "parameters", "steps", "minutes", "tokens/s", "valid BLEU", "valid PPL"]
        by_run = estimates(self.scorer, [run.hypotheses for run in self.runs])
        rows = [titles + self._with_p("test BLEU", "p") + self._with_p("test chrF", "p")]
        for run, (bleu, chrf) in zip(self.runs, by_run, strict=True):
            rows.append(_training_cells(run) + self._cells(bleu) + self._cells(chrf))
        if has_overlap(self.stored_scores):
            cells = [OVERLAP_TITLE, *(overlap_cell([scores]) for scores in self.stored_scores)]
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
            f"{name}: {metric.get_signature()}" for name, metric in self.scorer.metrics.items()
        ]
        is_multilingual = any(run.test and run.test.directions for run in self.runs)
        means = ["A multilingual run's validation scores are means over all its directions."]
        return [
            *condition_notes([(run.name, run.scores) for run in self.runs if run.scores]),
            *_validation_notes(self.runs),
            *difference_notes(self.runs),
            *EXPLANATION[: len(self.runs)],
            *means * is_multilingual,
            *signatures,
        ]

    @cached_property
    def buckets(self) -> list[Bucket]:
        """Buckets by source length. They are about equally full, so equally noisy."""
        assert self.test_set
        lengths = np.array([count_words(source) for source in self.test_set.sources])
        count = min(max(1, len(lengths) // _BUCKET_SENTENCES), _MAX_BUCKETS)
        limits = np.quantile(lengths, np.arange(1, count + 1) / count, method="lower")
        assigned = np.searchsorted(limits, lengths)
        buckets = []
        for bucket in np.unique(assigned):
            lines = np.flatnonzero(assigned == bucket).tolist()
            scorer = self.scorer.of_lines(lines)
            bleu = [scorer.bleu([run.hypotheses[line] for line in lines]) for run in self.runs]
            buckets.append(Bucket(lengths[lines].tolist(), bleu))
        return buckets

    @property
    def length_rows(self) -> Rows:
        spans = [sorted({min(bucket.lengths), max(bucket.lengths)}) for bucket in self.buckets]
        return [
            ["source length", *("–".join(map(str, span)) for span in spans)],
            ["sentences", *(f"{len(bucket.lengths):,}" for bucket in self.buckets)],
            *(
                [run.name, *(f"{bucket.bleu[place]:.1f}" for bucket in self.buckets)]
                for place, run in enumerate(self.runs)
            ),
        ]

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
        title += f"{len(test_set.sources):,} pairs, {' to '.join(members[0].direction)}"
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


def read_runs(paths: Sequence[Path]) -> list[RunRecord]:
    """Read the runs. Each is named by its path, without the folders that all of them share."""
    places = list(dict.fromkeys(os.path.abspath(path) for path in paths))  # noqa: PTH100
    shared = os.path.commonpath([Path(place).parent for place in places])
    as_typed = {os.path.abspath(path): path for path in paths}  # noqa: PTH100
    runs = (_read_run(RunDir(as_typed[place]), os.path.relpath(place, shared)) for place in places)
    return [record for records in runs for record in records]


def _read_run(run: RunDir, name: str) -> list[RunRecord]:
    if not run.is_started:
        holds_runs = any(run.path.glob(f"*/{run.origin.name}"))
        hint = f" For the runs inside it: {run.path / '*'}" if holds_runs else ""
        raise UserError(f"{run.path} is not a run directory.{hint}")
    run.verify()
    settings = run.read_settings()
    data = settings.data
    origin = run.read_origin()
    fingerprints = origin.corpus
    held_out_from = f"{fingerprints['train']} {origin.inherited}"
    valid_text = fingerprints["valid"] if data.valid else held_out_from
    valid_set = *data.sources, "to", *data.targets, valid_text, str(settings.train.valid_lowercase)
    parameters = _count_parameters(run.model / WEIGHTS)
    so_far = name, values_of(settings), run.read_metrics(), parameters, valid_set, fingerprints
    results = run.read_results()
    if not (results and results.test):
        return [RunRecord(*so_far)]
    config = ModelConfig.read(run.model / CONFIG) if (run.model / CONFIG).exists() else None
    return [
        RunRecord(
            *so_far,
            results,
            *_read_test(run, direction, results.test),
            direction,
            _stored_scores(run, settings, direction, results.test),
        )
        for direction in (config.all_directions if config else data.directions)
    ]


def _stored_scores(
    run: RunDir, settings: Settings, direction: Direction, test: TestScores
) -> ModelScores:
    """Results that do not name their search get it from the run's settings and its model."""
    scores = (test.directions or {}).get(name_of(direction), test)
    if scores.search is None and run.model.is_dir():
        options = Options(protect=not settings.score.follows_a_paper)
        options = options.over(settings.search, stored_limits(run.model, direction))
        scores.search = Search.of(options, settings.search.engine, settings.precision)
    return scores


def _read_test(
    run: RunDir, direction: Direction, test: TestScores
) -> tuple[TestSet, Sequence[str]]:
    files = run.test_files(name_of(direction) if test.directions else None)
    sources, references, hypotheses = (tuple(TextFile(path)) for path in files)
    if not len(sources) == len(references) == len(hypotheses) > 0:
        raise UserError(
            f"in {run.path}, test.src, test.ref and test.hyp have {len(sources)}, "
            f"{len(references)} and {len(hypotheses)} lines. They should match."
        )
    return TestSet(sources, references, base_language(direction[1])), hypotheses


def _count_parameters(path: Path) -> int | None:
    if not path.exists():
        return None
    try:
        with safe_open(path, "numpy") as weights:
            names = weights.keys()
            return sum(math.prod(weights.get_slice(name).get_shape()) for name in names)
    except SafetensorError as error:
        raise UserError(f"{path} is damaged: {error}") from None
