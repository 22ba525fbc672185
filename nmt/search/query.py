"""What an engine is asked to search for, and what it finds. This module needs no torch."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from nmt.config.options import SearchOptions
from nmt.config.settings import BeamSettings
from nmt.text.tags import NO_TAGS, Tags


@dataclass(frozen=True)
class Phrase:
    """Tokens that a translation must hold."""

    ids: list[int]
    opening_ids: list[int]  # the phrase as it is written at the start of a sentence
    ends_word: bool  # no letter may follow it
    count: int = 1


@dataclass(frozen=True)
class Query:
    """One sentence to translate."""

    source: list[int]
    phrases: tuple[Phrase, ...] = ()
    least_log_probability: float = -math.inf  # a search for phrases gives up below it
    place: tuple[int, ...] = ()  # its place in the input, which seeds sampling with `seed`
    tags: Tags = NO_TAGS  # the same for all queries of a search

    @property
    def tagged_source(self) -> list[int]:
        return [*self.tags.source, *self.source]

    @property
    def required_tokens(self) -> int:
        return sum(len(phrase.ids) * phrase.count for phrase in self.phrases)

    def length_cap(self, settings: BeamSettings) -> int:
        """The most tokens before EOS. The paper allows the input's length + 50."""
        room_for_phrases = self.required_tokens + sum(len(p.opening_ids) for p in self.phrases)
        return length_cap(len(self.source), settings) + room_for_phrases

    def min_length(self, options: SearchOptions) -> int:
        """The fewest tokens before EOS. It stays under the cap, which means a cut translation."""
        return min(int(len(self.source) * options.min_length_ratio), self.length_cap(options) - 1)


def length_cap(source_length: int, settings: BeamSettings) -> int:
    return int(source_length * settings.max_length_ratio) + settings.max_extra_tokens


@dataclass(frozen=True)
class Hypothesis:
    """A finished translation."""

    ids: list[int]  # without EOS
    log_probability: float  # with EOS
    score: float  # the log-probability divided by the length penalty
    # On a search's best hypothesis: all that ended on the way, as ids and log-probabilities.
    runners_up: Sequence[tuple[list[int], float]] = field(default=(), compare=False)

    @classmethod
    def scored(cls, ids: list[int], log_probability: float, alpha: float) -> "Hypothesis":
        return cls(ids, log_probability, log_probability / length_penalty(len(ids) + 1, alpha))


def with_runners_up(
    best: list[Hypothesis], ended: Sequence[tuple[list[int], float]]
) -> list[Hypothesis]:
    return [replace(best[0], runners_up=ended), *best[1:]] if best else best


def length_penalty(length: int, alpha: float) -> float:
    """The paper's length penalty, from Wu and others (2016). The length counts EOS."""
    return ((5 + length) / 6) ** alpha


def best_first(
    hypotheses: Iterable[Hypothesis], count: int, decode: Callable[[list[int]], Hashable]
) -> list[Hypothesis]:
    """The `count` best hypotheses. Those that decode to the same text count once."""
    ranked = sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)
    if count == 1:
        return ranked[:1]
    by_text: dict[Hashable, Hypothesis] = {}
    for hypothesis in ranked:
        by_text.setdefault(decode(hypothesis.ids), hypothesis)
    return list(by_text.values())[:count]
