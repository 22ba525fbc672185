"""Warning of a run that cannot give a usable model. The thresholds are rules of thumb."""

from collections.abc import Iterator

from nmt.job.budget import Budget
from nmt.job.preparation import PreparedDirection
from nmt.reports.verdict import PRETRAINED, SMALL_CORPUS
from nmt.text.languages import words_of

_FEWEST_TOKENS = 100_000
_FEWEST_USES = 3  # before a model learns a word
_MOST_UNLEARNT = 0.2  # of the validation set's words


def why_hopeless(budget: Budget, directions: list[PreparedDirection]) -> Iterator[str]:
    """For a model that starts from nothing."""
    pairs = budget.facts.pairs
    share = min(map(unlearnt_share, directions), default=0) if pairs < SMALL_CORPUS else 0
    if share > _MOST_UNLEARNT:
        yield (
            f"{pairs:,} pairs are probably too few for a usable model: {share:.0%} of the "
            f"validation set's words are rare in them, or absent. Add text, or {PRETRAINED}."
        )
    if budget.tokens < _FEWEST_TOKENS:
        yield (
            f"About {budget.tokens:,.0f} target tokens of training are probably too few for a "
            "usable model. Unless this is a trial, raise the budget."
        )


def unlearnt_share(direction: PreparedDirection) -> float:
    """On the side where it is larger."""
    lexicon = direction.lexicon
    shares = []
    for side, counts in enumerate((lexicon.source, lexicon.target)):
        learnt = {word.casefold() for word, count in counts.items() if count >= _FEWEST_USES}
        words = [word.casefold() for pair in direction.valid for word in words_of(pair[side])]
        shares.append(sum(word not in learnt for word in words) / max(1, len(words)))
    return max(shares)
