"""Confidence intervals and paired bootstrap tests between systems, by sacreBLEU."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sacrebleu.significance import PairedTest

from nmt.system.console import log
from nmt.text.metrics import Scorer

MAX_LINES = 20_000  # sacreBLEU holds all its resamples at once: 80 kB for each line
EXPLANATION = [
    "± is the 95% confidence interval, from 1,000 resamples of the test set.",
    "p is from a paired bootstrap against the first. Under 0.05, the choice of test sentences "
    "is unlikely to explain the difference. Another seed still may.",
]


class Estimate(NamedTuple):
    score: float
    margin: float | None = None  # half the width of the 95% interval
    p_value: float | None = None  # the first system has none

    @property
    def with_margin(self) -> str:
        return f"{self.score:.2f}" + ("" if self.margin is None else f" ± {self.margin:.2f}")

    def __str__(self) -> str:
        return self.with_margin + ("" if self.p_value is None else f", p = {self.p_value:.3f}")

    def as_dict(self, metric: str) -> dict[str, float]:
        figures = {f"{metric}_ci": self.margin, f"{metric}_p_value": self.p_value}
        return {name: figure for name, figure in figures.items() if figure is not None}


def estimates(scorer: Scorer, systems: Sequence[Sequence[str]]) -> list[tuple[Estimate, Estimate]]:
    """Each system's BLEU and chrF."""
    if len(systems[0]) > MAX_LINES:
        log.warning(f"Over the limit of {MAX_LINES:,} lines, there is no test of significance.")
        return [
            (Estimate(scores.bleu), Estimate(scores.chrf)) for scores in map(scorer.scores, systems)
        ]
    named: list[tuple[str, Sequence[str]]] = [
        (str(place), list(map(scorer.comparable, lines))) for place, lines in enumerate(systems)
    ]
    _, columns = PairedTest(named, scorer.metrics, scorer.references, test_type="bs")()
    bleu, chrf = (_estimates(column) for name, column in columns.items() if name != "System")
    return list(zip(bleu, chrf, strict=True))


def _estimates(results: list[Any]) -> list[Estimate]:
    """Where nothing differs, sacreBLEU's strict comparison would give p = 0.001, not 1."""
    first, *others = results
    return [Estimate(first.score, float(first.ci))] + [
        Estimate(
            system.score, float(system.ci), 1.0 if system.score == first.score else system.p_value
        )
        for system in others
    ]
