"""A translation with its scores, and how those of a line's parts add up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Translation:
    """A translation, and what the model thinks of it.

    Where a line was split into sentences, each number is the sum of theirs.

    Attributes:
        text: The translation.
        score: What search ranks by: `log_probability` divided by the length penalty.
        log_probability: The natural logarithm of its probability, given the source.
        tokens: How many tokens that covers, with the one that ends a sentence.
        missing: The glossary terms and protected texts that it should hold, but lacks.
    """

    text: str
    score: float
    log_probability: float
    tokens: int
    missing: tuple[str, ...] = ()


def untranslated(text: str) -> Translation:
    """For text that the model never sees."""
    return Translation(text, 0.0, 0.0, 0)


def joined(
    parts: Sequence[list[Translation]], join: Callable[[list[str]], str], count: int, sampled: bool
) -> list[Translation]:
    """From each part's translations, the whole's: the best combinations, or sample by sample."""
    if len(parts) == 1:
        return parts[0]
    if sampled:
        wholes = [[part[draw % len(part)] for part in parts] for draw in range(count)]
    else:
        wholes = _best_combinations(parts, count)
    return [
        Translation(
            join([part.text for part in whole]),
            sum((part.score for part in whole), 0.0),
            sum((part.log_probability for part in whole), 0.0),
            sum(part.tokens for part in whole),
            tuple(text for part in whole for text in part.missing),
        )
        for whole in wholes
    ]


def _best_combinations(parts: Sequence[list[Translation]], count: int) -> list[list[Translation]]:
    best: list[tuple[float, list[Translation]]] = [(0.0, [])]
    for part in parts:
        longer = [(score + each.score, start, each) for score, start in best for each in part]
        longer.sort(key=lambda combination: -combination[0])
        best = [(score, [*start, last]) for score, start, last in longer[:count]]
    return [whole for _, whole in best]
