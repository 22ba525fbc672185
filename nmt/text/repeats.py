"""Words that a text has twice in a row, and the loops that a weak model falls into."""

import operator
import re
from collections.abc import Iterable, Iterator, Sequence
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
_ECHO = re.compile(r"(?<![^ ])((?:[^\W\d_]+ ){0,7}?[^\W\d_]+)(?:,? \1(?![\w'’-]))+")
# A loop is this many words that come again after at most this many others.
_LOOPS = [(2, 1), (3, 2), (5, 8)]


def stutter(source: str, translation: str) -> str | None:
    """Letters that the translation repeats, as in "dooooog", although its source has none."""
    letters = _STUTTER.search(translation)
    return letters[1] if letters and not _STUTTER.search(source) else None


def repeated_words(
    source_words: Sequence[str], translation: str, target_words: Sequence[str]
) -> list[str]:
    """The words and phrases that a translation repeats although its source does not.

    They are in lower case. A phrase ends in " …" if other words come before its repeat, so that
    "de la position de la" differs from "de la de la".
    """
    written = list(map(str.lower, target_words))
    has_double = any(map(operator.eq, written, written[1:]))
    if not has_double and len(set(pairwise(written))) >= len(written) - 1:
        return []
    given = list(map(str.lower, source_words))
    repeated = []
    if has_double and not any(_loops(given, 1, 1)):
        repeated += _doubled_words(translation)
    for size, gap in _LOOPS:
        loops = list(_loops(written, size, gap))
        if loops and not any(_loops(given, max(1, size // 2), gap + 2)):
            repeated += loops
    return repeated


def without_echoes(text: str, repeated: Iterable[str]) -> str:
    """Write once what the text has twice in a row, if it holds one of the `repeated`."""
    phrases = {f" {phrase.removesuffix(' …')} " for phrase in repeated}

    def once(echo: re.Match[str]) -> str:
        is_listed = any(phrase in f" {echo[1].lower()} " for phrase in phrases)
        return echo[1] if is_listed else echo[0]

    return _ECHO.sub(once, text)


def _doubled_words(text: str) -> list[str]:
    """A comma makes a double right, as in "very, very". So does its case, as in "Sie sie"."""
    return [
        second[0].lower()
        for place, (first, second) in enumerate(pairwise(find_words(text)))
        if text[first.end() : second.start()] == " "
        if first[0] == second[0] or (place == 0 and first[0] == second[0].capitalize())
    ]


def _loops(words: Sequence[str], size: int, gap: int) -> Iterator[str]:
    """The runs of `size` words that come again within `gap` words."""
    seen: dict[tuple[str, ...], int] = {}
    for place, run in enumerate(zip(*(words[n:] for n in range(size)), strict=False)):
        if run in seen and (between := place - seen[run] - size) <= gap:
            yield " ".join(run) + " …" * (between > 0)
        seen[run] = place
