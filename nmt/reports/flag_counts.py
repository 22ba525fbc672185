"""How many lines of any system's translations fail the checks that need no model."""

from collections import Counter
from collections.abc import Sequence
from itertools import count

from nmt.config.options import Options
from nmt.config.settings import Direction
from nmt.store.calibration import Calibration
from nmt.translation.checks.checker import Checker, length_thresholds
from nmt.translation.result import Translation


def count_flags(
    direction: Direction, sources: Sequence[str], texts: Sequence[Sequence[str]]
) -> list[Counter[str]]:
    """For each text, by flag and under `any`. The first text is the references."""
    thresholds = length_thresholds(list(zip(sources, texts[0], strict=True)))
    checker = Checker(direction, Calibration(thresholds=thresholds, lexicon=None))
    segments = checker.protection.segments(sources, Options(), count(1))
    counts = [Counter[str]() for _ in texts]
    for segment, *lines in zip(segments, *texts, strict=True):
        by_line = {
            line: checker.check(segment, Translation(line, 0.0, 0.0, 0), (), True).flags
            for line in set(lines)
        }
        for of_text, line in zip(counts, lines, strict=True):
            of_text.update(map(str, by_line[line]))
            of_text["any"] += bool(by_line[line])
    return counts
