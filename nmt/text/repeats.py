"""Words that a text has twice in a row, and the loops that a weak model falls into."""

import operator
import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from nmt.text.languages import find_words

# Grammar doubles these words, although a small corpus may not show it.
DOUBLED_BY_GRAMMAR = {
    "de": {"das", "dem", "den", "der", "die", "sie"},
    "en": {"had", "that"},
    "fr": {"en", "faire", "nous", "vous"},
    "nl": {"dat", "die", "het", "je", "zijn"},
}

# re is twice as fast as regex here, and the lookahead spares it the ends of words.
_STUTTER = re.compile(r"(?=[^ ]{4})([^\W\d_]{1,4}?)\1\1\1")
# A loop is this many words that come again after at most this many others.
_LOOPS = [(2, 1), (3, 2), (5, 8)]


def doubled_words(text: str, words: Sequence[str]) -> list[str]:
    """The words that come twice with only a space between, in lower case. `words` are the text's.

    A comma makes it right, as in "very, very", and so does a change of case, as in "Sie sie".
    """
    lowered = list(map(str.lower, words))
    if not any(map(operator.eq, lowered, lowered[1:])):
        return []
    return [
        second[0].lower()
        for place, (first, second) in enumerate(pairwise(find_words(text)))
        if text[first.end() : second.start()] == " "
        if first[0] == second[0] or (place == 0 and first[0] == second[0].capitalize())
    ]


def repeated_text(
    source: str,
    translation: str,
    source_words: Sequence[str],
    target_words: Sequence[str],
    may_be_doubled: Callable[[str], bool],
) -> str | None:
    """What the translation repeats although its source does not."""
    if (stutter := _STUTTER.search(translation)) and not _STUTTER.search(source):
        return stutter[1]
    written = list(map(str.lower, target_words))
    doubled = [w for w in doubled_words(translation, target_words) if not may_be_doubled(w)]
    if not doubled and len(set(pairwise(written))) >= len(written) - 1:
        return None
    given = list(map(str.lower, source_words))
    if doubled and not _repeated(given, 1, 2):
        return doubled[0]
    for size, gap in _LOOPS:
        run = _repeated(written, size, gap)
        if run and not _repeated(given, max(1, size // 2), gap + 2):
            return " ".join(run)
    return None


def _repeated(words: Sequence[str], size: int, gap: int) -> tuple[str, ...]:
    """A run of `size` words that comes again within `gap` words."""
    seen: dict[tuple[str, ...], int] = {}
    for place, run in enumerate(zip(*(words[n:] for n in range(size)), strict=False)):
        if run in seen and place - seen[run] - size <= gap:
            return run
        seen[run] = place
    return ()
