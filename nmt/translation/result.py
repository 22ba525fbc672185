"""A translation with its scores and flags, and joining the translations of a line's parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from nmt.search.query import Hypothesis
from nmt.text.segments import Segment
from nmt.text.spans import Span

# Every flag, with how much it counts when flagged lines are ranked.
SEVERITIES = {
    "missing": 8,
    "number": 8,
    "cut": 6,
    "untranslated": 5,
    "repeats": 4,
    "length": 3,
    "unknown": 2,
    "unsure": 2,
}
_MOST_REASONS = 10  # for one flag
_MOST_EXAMPLES = 5  # in a reason


class Flag(str):
    """A flag's name. It also carries the reason in words, and what repair could mend."""

    reason: str
    lost: Sequence[Span]  # text that should have been copied

    def __new__(cls, name: str, reason: str = "", lost: Sequence[Span] = ()) -> Self:
        flag = super().__new__(cls, name)
        flag.reason = reason
        flag.lost = lost
        return flag


@dataclass(frozen=True)
class Translation:
    """A translation, with the model's scores for it.

    Where a line was split into sentences, each number is the sum over the sentences.

    Attributes:
        text: The translation.
        score: What search ranks by: `log_probability` divided by the length penalty.
        log_probability: The natural logarithm of its probability, given the source.
        tokens: How many target tokens were scored, including each end-of-sentence token.
        missing: The glossary terms and protected spans that the translation lacks.
        flags: The names of the checks that it fails. It is empty when nothing looks wrong.
    """

    text: str
    score: float
    log_probability: float
    tokens: int
    missing: tuple[str, ...] = ()
    flags: list[Flag] = field(default_factory=list, hash=False)


NBest = list[Translation]
Translate = Callable[[Sequence[Segment]], list[NBest]]


def confidence(translation: Translation) -> float:
    """The mean log-probability of its tokens."""
    return translation.log_probability / max(1, translation.tokens)


def lost_spans(translation: Translation) -> list[Span]:
    """The numbers and names that it lacks."""
    return [span for flag in translation.flags for span in flag.lost]


def faults(translation: Translation) -> tuple[int, int]:
    """What repair might put back: spans and terms, and then numbers and names."""
    changed = sum(len(flag.lost) + (flag == "number") for flag in translation.flags)
    return len(translation.missing), changed


def flagged(translation: Translation, flags: Sequence[Flag]) -> Translation:
    return (
        replace(translation, flags=_merged([*translation.flags, *flags])) if flags else translation
    )


def _merged(flags: list[Flag]) -> list[Flag]:
    """One flag of each name, worst first."""
    if len(flags) < 2:
        return flags
    by_name: dict[str, list[Flag]] = {name: [] for name in SEVERITIES}
    for flag in flags:
        by_name[flag].append(flag)
    return [
        Flag(
            name,
            _joined_reasons([*dict.fromkeys(flag.reason for flag in alike)]),
            [span for flag in alike for span in flag.lost],
        )
        for name, alike in by_name.items()
        if alike
    ]


def _joined_reasons(reasons: list[str]) -> str:
    return " ".join(reasons[:_MOST_REASONS]) + " There are more." * (len(reasons) > _MOST_REASONS)


def listed(texts: Sequence[str]) -> str:
    """Examples for a flag's reason."""
    examples = ", ".join(f"“{text[:60]}”" for text in texts[:_MOST_EXAMPLES])
    return examples + ", and more" * (len(texts) > _MOST_EXAMPLES)


def translation_of(text: str, scored: Hypothesis, missing: tuple[str, ...] = ()) -> Translation:
    return Translation(text, scored.score, scored.log_probability, len(scored.ids) + 1, missing)


def joined(
    parts: Sequence[list[Translation]], join: Callable[[list[str]], str], count: int, sampled: bool
) -> list[Translation]:
    """Join the parts' n-best lists into one: the best combinations, or the n-th sample of each."""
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
            _merged([flag for part in whole for flag in part.flags]),
        )
        for whole in wholes
    ]


def _best_combinations(parts: Sequence[list[Translation]], count: int) -> list[list[Translation]]:
    """Each combination is its last choice and a link to the earlier ones, so none is copied."""
    best: list[tuple[float, Any]] = [(0.0, None)]
    for part in parts:
        longer = [
            (score + candidate.score, (candidate, link))
            for score, link in best
            for candidate in part
        ]
        best = sorted(longer, key=lambda combination: -combination[0])[:count]
    wholes: list[list[Translation]] = []
    for _, link in best:
        wholes.append([])
        while link:
            wholes[-1].append(link[0])
            link = link[1]
    return [whole[::-1] for whole in wholes]
