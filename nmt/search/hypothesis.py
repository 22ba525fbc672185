"""A finished translation, and how it is ranked. All engines share this; it needs no torch."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Hypothesis:
    ids: list[int]  # without EOS
    log_probability: float  # with EOS
    score: float  # the same, divided by the length penalty

    @classmethod
    def scored(cls, ids: list[int], log_probability: float, alpha: float) -> "Hypothesis":
        return cls(ids, log_probability, log_probability / length_penalty(len(ids) + 1, alpha))


def length_penalty(length: int, alpha: float) -> float:
    """The paper's, from Wu and others (2016). The length counts EOS."""
    return ((5 + length) / 6) ** alpha


def best_first(
    hypotheses: Iterable[Hypothesis], count: int, spell: Callable[[list[int]], Hashable]
) -> list[Hypothesis]:
    """The best few. Different tokens can spell one text, which then counts once."""
    ranked = sorted(hypotheses, key=lambda each: -each.score)
    if count == 1:
        return ranked[:1]
    by_text: dict[Hashable, Hypothesis] = {}
    for hypothesis in ranked:
        by_text.setdefault(spell(hypothesis.ids), hypothesis)
    return list(by_text.values())[:count]
