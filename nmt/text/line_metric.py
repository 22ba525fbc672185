"""A plug-in's metric, which scores each translation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from nmt.config.parts import METRICS, is_plugin
from nmt.system.errors import UserError


class LineMetric:
    def __init__(
        self, name: str, arguments: Mapping[str, Any] | None = None, setting: str = METRICS.setting
    ) -> None:
        """`setting` is the key or the option that gave the name."""
        self.label = f"{setting}={name}"
        if not is_plugin(name):
            raise UserError(f"{self.label} should name a plug-in's function, as module.name.")
        kind = replace(METRICS, setting=setting, built_in={})
        self._function = kind.bind(name, arguments or {})

    def mean(
        self, sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str]
    ) -> float:
        return fmean(self.scores(sources, hypotheses, references))

    def scores(
        self, sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str]
    ) -> list[float]:
        result = self._function(list(sources), list(hypotheses), list(references))
        try:
            scores = list(map(float, result))
        except (TypeError, ValueError):
            raise UserError(
                f"{self.label} should return one number for each line, not {result!r:.60}."
            ) from None
        if len(scores) != len(hypotheses):
            raise UserError(
                f"{self.label} returned {len(scores):,} scores for {len(hypotheses):,} lines."
            )
        if not all(map(math.isfinite, scores)):
            raise UserError(f"{self.label} returned a score that is not a finite number.")
        return scores
