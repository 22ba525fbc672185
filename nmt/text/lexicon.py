"""What a training corpus shows about its words: which it has, and which it copies.

This holds the words themselves, so it is never stored. A model keeps a `HashedLexicon`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Self

from pydantic import BaseModel

from nmt.system.workers import chunked, parallel_map
from nmt.text.languages import words_of
from nmt.text.literals import find_literals
from nmt.text.repeats import repeated_words
from nmt.text.spans import blanked, find_markup

_MAX_WORDS = 200_000
_MAX_SPANS = 2000
_LONGEST_SPAN = 40
_PAIRS_AT_ONCE = 20_000
_LEAST_COUNT = 5  # of a span or a word, before its habits count
_SHARE_OF_COPIED_SPANS = 0.9
_SHARE_OF_PAIRS = 0.002  # a rarer span that is not copied is a slip of the corpus, not a habit
_SHARE_OF_TRANSLATED_LITERALS = 0.5
_SHARE_OF_PAIRS_WITH_A_LETTER = 0.02
_SHARE_OF_COPIED_LETTERS = 0.2
_LEAST_DOUBLED = 3
SHARE_OF_COPIED_NAMES = 0.25
_SHARE_BEFORE_NOUNS = 0.4

Counts = dict[str, Counter[str]]


class Lexicon(BaseModel):
    # Each side's words with their counts, commonest first. A sentence's first word counts in the
    # letter case that it has elsewhere.
    source: dict[str, int]
    target: dict[str, int]
    # Source words in lower case that a capitalised common noun often follows: German articles
    # and adjectives. They tell a noun from a name.
    before_nouns: list[str]
    copied_names: float  # their share; it is low where names are transliterated or inflected
    spans: dict[str, bool]  # whether each common span or literal is the same on both sides
    doubled: list[str] = []  # target words and phrases that rightly come twice, as "die die" does
    # The signs of a literal that are part of this source language's spelling, as + is in Wixárika
    letters: str = ""

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        counts = _count([])
        for part in parallel_map(_count, chunked(pairs, _PAIRS_AT_ONCE)):
            for name, counter in part.items():
                counts[name].update(counter)
        source, target = (_words(counts, side) for side in ("source", "target"))
        return cls(
            source=source,
            target=target,
            before_nouns=[
                word
                for word, count in counts["before a word"].items()
                if count > 1 and counts["before a noun"][word] >= _SHARE_BEFORE_NOUNS * count
            ],
            copied_names=max(_copied_names(counts, side) for side in ("source", "target")),
            spans=_common_spans(counts) | _common_literals(counts),
            doubled=sorted(word for word, n in counts["doubled"].items() if n >= _LEAST_DOUBLED),
            letters=_letters(counts),
        )

    @property
    def copies_names(self) -> bool:
        return self.copied_names >= SHARE_OF_COPIED_NAMES


def usual_forms(words: dict[str, int]) -> dict[str, str]:
    """Map each word, case-folded, to its commonest spelling. The commonest words come first."""
    return {word.casefold(): word for word in reversed(words)}


def _count(pairs: Sequence[tuple[str, str]]) -> Counts:
    counts: Counts = defaultdict(Counter)
    for pair in pairs:
        source, target = map(words_of, pair)
        for side, words in (("source", source), ("target", target)):
            counts[f"first {side}"].update(words[:1])
            counts[side].update(words[1:])
        names_in_both = {word for word in {*source} & {*target} if not word.islower()}
        counts["copied names"].update(names_in_both)
        lowered = [word.lower() for word in source[:-1]]
        counts["before a word"].update(lowered)
        counts["before a noun"].update(
            before
            for before, word in zip(lowered, source[1:], strict=True)
            if word.istitle() and word not in names_in_both
        )
        counts["doubled"].update(set(repeated_words(source, pair[1], target)))
        _count_spans(counts, *pair)
    return counts


def _count_spans(counts: Counts, source: str, target: str) -> None:
    markup = find_markup(source)
    ours, theirs = ({span.text for span in spans} for spans in (markup, find_markup(target)))
    if ours or theirs:
        counts["spans"].update(span for span in ours | theirs if len(span) <= _LONGEST_SPAN)
        counts["copied spans"].update(span for span in ours & theirs if len(span) <= _LONGEST_SPAN)
    for literal in find_literals(blanked(source, markup)):
        if len(literal.text) <= _LONGEST_SPAN:
            is_copied = literal.text in target
            counts["literals"][literal.text] += 1
            counts["copied literals"][literal.text] += is_copied
            if literal.form == "code":
                counts["signs"].update(literal.signs)
                counts["copied signs"].update(literal.signs if is_copied else ())


def _common_literals(counts: Counts) -> dict[str, bool]:
    """The literals that the corpus translates, such as "and/or"."""
    return {
        literal: False
        for literal, count in counts["literals"].items()
        if count >= _LEAST_COUNT
        if counts["copied literals"][literal] < _SHARE_OF_TRANSLATED_LITERALS * count
    }


def _letters(counts: Counts) -> str:
    often = max(_LEAST_COUNT, _SHARE_OF_PAIRS_WITH_A_LETTER * counts["first source"].total())
    return "".join(
        sign
        for sign, count in sorted(counts["signs"].items())
        if count >= often and counts["copied signs"][sign] < _SHARE_OF_COPIED_LETTERS * count
    )


def _common_spans(counts: Counts) -> dict[str, bool]:
    spans = {}
    often = _SHARE_OF_PAIRS * counts["first source"].total()
    for span, count in islice(_commonest(counts["spans"]).items(), _MAX_SPANS):
        is_copied = counts["copied spans"][span] >= _SHARE_OF_COPIED_SPANS * count
        if count >= max(_LEAST_COUNT, 0 if is_copied else often):
            spans[span] = is_copied
    return spans


def _words(counts: Counts, side: str) -> dict[str, int]:
    words = counts[side].copy()
    usual = usual_forms(_commonest(counts[side]))
    for word, count in counts[f"first {side}"].items():
        words[usual.get(word.casefold(), word)] += count
    return _commonest(words)


def _commonest(words: Counter[str]) -> dict[str, int]:
    return dict(sorted(words.items(), key=lambda item: (-item[1], item[0]))[:_MAX_WORDS])


def _copied_names(counts: Counts, side: str) -> float:
    """Rare capitalised words are mostly names, except in German, where the other side decides."""
    words = counts[side]
    if 2 * sum(n for word, n in words.items() if word.lower() != word.upper()) < words.total():
        return 0.0  # in a script without capitals, only the copied names would be counted
    rare = [w for w, n in words.items() if n <= 2 and w.istitle() and w.lower() not in words]
    copied = sum(word in counts["copied names"] for word in rare)
    return copied / len(rare) if len(rare) >= _LEAST_COUNT else 0.0
