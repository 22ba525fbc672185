"""Whether a repair only puts back what was lost, or also changes other words."""

from collections import Counter
from collections.abc import Sequence

from nmt.text.languages import words_of
from nmt.text.spans import blanked, find_spans
from nmt.translation.checks.known_words import KnownWords

_SHORTEST_STEM = 4
_LONGEST_PARTICLE = 3


def rewords(first: str, repaired: str, restored: Sequence[str], known: KnownWords) -> bool:
    """Whether `repaired` drops or adds words of `first`, apart from the `restored` texts.

    A lost name was either garbled or translated, so as many words as it has may go with it.
    Articles and endings may change too, since they agree with what is put back.
    """
    restored_words = [word for text in restored for word in words_of(text.casefold())]
    before = _words(first)
    after = _words(repaired)
    dropped = list((before - after).elements())
    added = list((after - before - Counter(restored_words)).elements())
    for word in list(dropped):
        if inflection := next((other for other in added if _share_a_stem(word, other)), None):
            dropped.remove(word)
            added.remove(inflection)
    dropped = [word for word in dropped if known.is_target_word(word)]
    long_dropped, long_added = (
        sum(len(word) > _LONGEST_PARTICLE for word in words) for words in (dropped, added)
    )
    return (
        long_added > 0
        or long_dropped > len(restored_words)
        or max(len(dropped) - len(restored_words), len(added)) > len(restored)
    )


def _words(text: str) -> Counter[str]:
    return Counter(words_of(blanked(text, find_spans(text)).casefold()))


def _share_a_stem(word: str, other: str) -> bool:
    stem = max(_SHORTEST_STEM, min(len(word), len(other)) - 2)
    return word[:stem] == other[:stem]
