"""One sentence to search for a translation of. All engines share it; it needs no torch."""

import math
from dataclasses import dataclass

from nmt.config.settings import SearchSettings


@dataclass(frozen=True)
class Phrase:
    """Tokens that a translation must hold."""

    ids: list[int]
    opening_ids: list[int]  # the same as it is written at the start of a sentence
    ends_word: bool  # no letter may follow it
    count: int = 1


@dataclass(frozen=True)
class Query:
    source: list[int]
    phrases: tuple[Phrase, ...] = ()
    least_log_probability: float = -math.inf  # a search for phrases gives up below it
    place: tuple[int, ...] = ()  # in the input; with the seed, it decides what sampling draws

    @property
    def required_tokens(self) -> int:
        return sum(len(phrase.ids) * phrase.count for phrase in self.phrases)

    def length_cap(self, settings: SearchSettings) -> int:
        """The most tokens before EOS. The paper allows the input's length + 50."""
        room_for_phrases = sum(
            len(phrase.ids) * phrase.count + len(phrase.opening_ids) for phrase in self.phrases
        )
        return length_cap(len(self.source), settings) + room_for_phrases


def length_cap(source_length: int, settings: SearchSettings) -> int:
    return int(source_length * settings.max_length_ratio) + settings.max_extra_tokens
