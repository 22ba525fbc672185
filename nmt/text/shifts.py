"""Finding where translations and references are out of step, as after a lost line."""

from collections.abc import Sequence

import numpy as np

_SHIFTS = (-3, -2, -1, 1, 2, 3)
_WINDOW = 10  # lines
_FEWEST_SHIFTED = 8  # of those
_LEAST_GAIN = 0.1  # in the share of character trigrams that two lines have in common


def shifted_stretches(
    hypotheses: Sequence[str], references: Sequence[str]
) -> list[tuple[int, int]]:
    """The first and last line, from 1, of each stretch that fits a nearby reference better."""
    count = len(hypotheses)
    if count < _WINDOW:
        return []
    gains = np.zeros((len(_SHIFTS), count))
    for place, hypothesis in enumerate(hypotheses):
        trigrams = _trigrams(hypothesis)
        in_step = _likeness(trigrams, _trigrams(references[place]))
        if in_step > 0.5:  # most lines, which saves six comparisons
            continue
        for row, shift in enumerate(_SHIFTS):
            if 0 <= place + shift < count:
                gains[row, place] = (
                    _likeness(trigrams, _trigrams(references[place + shift])) - in_step
                )
    is_shifted = np.zeros(count, bool)
    for fits_better in gains > _LEAST_GAIN:
        in_window = np.convolve(fits_better, np.ones(_WINDOW), "valid")
        for start in np.flatnonzero(in_window >= _FEWEST_SHIFTED):
            places = start + np.flatnonzero(fits_better[start : start + _WINDOW])
            is_shifted[places[0] : places[-1] + 1] = True
    lines = np.flatnonzero(is_shifted) + 1
    stretches = np.split(lines, np.flatnonzero(np.diff(lines) > 2 * _WINDOW) + 1)
    return [(int(stretch[0]), int(stretch[-1])) for stretch in stretches if len(stretch)]


def _trigrams(text: str) -> set[str]:
    text = text.casefold()
    return {text[start : start + 3] for start in range(len(text) - 2)}


def _likeness(first: set[str], second: set[str]) -> float:
    return 2 * len(first & second) / max(1, len(first) + len(second))
