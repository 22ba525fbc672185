"""A finished translation, and the rules on its length. All engines share them; none needs torch."""

from dataclasses import dataclass

from nmt.config.settings import SearchSettings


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


def length_cap(source_length: int, settings: SearchSettings) -> int:
    """The most tokens before EOS. The paper allows the input's length + 50."""
    return int(source_length * settings.max_length_ratio) + settings.max_extra_tokens


def best_first(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda each: -each.score)
