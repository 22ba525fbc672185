"""Confidence intervals and tests between systems: over sentences, and over seeds.

The bootstrap draws sacreBLEU's resamples and gives its figures. It works on each line's statistics,
so a report reads a system's text only once.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt.text.metrics import Scorer, Statistics

# (runs, 1 + resamples): each run's score on the test set, and then on each resample
Samples = NDArray[np.float64]

LEVEL = 0.05
_RESAMPLES = 1000
_SEED = 12345  # sacreBLEU's
EXPLANATION = [
    "± is the 95% confidence interval, from 1,000 resamples of the test set.",
    "p is from a paired bootstrap against the first. Under 0.05, the choice of test sentences "
    "is unlikely to explain the difference. Another seed still may.",
]


class Estimate(NamedTuple):
    score: float
    margin: float  # half the width of the 95% interval
    p_value: float | None = None  # the first system has none

    @property
    def with_margin(self) -> str:
        return f"{self.score:.2f} ± {self.margin:.2f}"

    def __str__(self) -> str:
        return self.with_margin + ("" if self.p_value is None else f", p = {self.p_value:.3f}")

    def as_dict(self, metric: str) -> dict[str, float]:
        figures = {f"{metric}_ci": self.margin, f"{metric}_p_value": self.p_value}
        return {name: figure for name, figure in figures.items() if figure is not None}


def resampled(scorer: Scorer, metric: str, runs: Sequence[Statistics]) -> Samples:
    """All runs get the same resamples."""
    lines = len(runs[0])
    side_by_side = np.concatenate(runs, axis=1).astype(float)
    random = np.random.default_rng(_SEED)
    sums = [side_by_side.sum(axis=0)]
    for _ in range(_RESAMPLES):
        drawn = np.bincount(random.integers(lines, size=lines), minlength=lines)
        sums.append(np.einsum("l,ls->s", drawn.astype(float), side_by_side))
    by_run = np.split(np.array(sums), len(runs), axis=1)
    return np.array([[scorer.score_of(metric, row) for row in rows] for rows in by_run])


def estimates_of(samples: Samples) -> list[Estimate]:
    """Each run's score, tested against the first one's."""
    ordered = np.sort(samples[:, 1:])
    tail = _RESAMPLES // 40
    margins = (ordered[:, -tail - 1] - ordered[:, tail]) / 2
    return [
        Estimate(float(row[0]), float(margin), _over_sentences(samples[0], row) if n else None)
        for n, (row, margin) in enumerate(zip(samples, margins, strict=True))
    ]


def estimates(scorer: Scorer, systems: Sequence[Sequence[str]]) -> list[tuple[Estimate, Estimate]]:
    """Each system's BLEU and chrF."""
    bleu, chrf = (
        estimates_of(resampled(scorer, metric, scorer.statistics(metric, systems)))
        for metric in ("bleu", "chrf")
    )
    return list(zip(bleu, chrf, strict=True))


def p_value(first: Samples, other: Samples) -> float:
    """For two systems with any number of runs. A difference must pass both tests."""
    over_sentences = _over_sentences(first.mean(axis=0), other.mean(axis=0))
    return max(over_sentences, _over_seeds(first[:, 0], other[:, 0]))


def name_of_test(first_runs: int, other_runs: int) -> str:
    bootstrap = "a paired bootstrap over the test sentences"
    if first_runs == other_runs == 1:
        return f"{bootstrap}, which says nothing of other seeds"
    kind = "Welch's" if min(first_runs, other_runs) > 1 else "Student's"
    return f"both {bootstrap} and {kind} t-test over the seeds"


def _over_sentences(first: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    """Where nothing differs, sacreBLEU's strict comparison would give p = 0.001, not 1."""
    differences = np.abs(other - first)
    if differences[0] < 1e-9:
        return 1.0
    by_chance = differences[1:] - differences[1:].mean()
    return float((by_chance > differences[0]).sum() + 1) / (_RESAMPLES + 1)


def _over_seeds(first: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    """A system with one run is taken to vary as the other does."""
    sides = first, other
    if not (several := [side for side in sides if len(side) > 1]):
        return 0.0
    variances = [(side if len(side) > 1 else several[0]).var(ddof=1) / len(side) for side in sides]
    if not sum(variances):
        return 0.0
    freedom = len(several[0]) - 1.0
    if several[1:]:
        parts = (
            variance**2 / (len(side) - 1) for variance, side in zip(variances, sides, strict=True)
        )
        freedom = sum(variances) ** 2 / sum(parts)
    return _beyond(abs(other.mean() - first.mean()) / math.sqrt(sum(variances)), freedom)


def _beyond(t: float, freedom: float) -> float:
    """Both tails of Student's distribution. With t = √ν tan θ, its density is cos(θ)^(ν-1)."""
    tail, half = (
        np.trapezoid(np.cos(angles) ** (freedom - 1), angles)
        for start in (math.atan(t / math.sqrt(freedom)), 0)
        for angles in [np.linspace(start, math.pi / 2, 2001)]
    )
    return float(tail / half)
