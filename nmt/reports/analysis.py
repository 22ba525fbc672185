"""Why one system scores higher than another, after compare-mt (Neubig and others, 2019)."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import chain, pairwise
from typing import NamedTuple

import regex

from nmt.text.languages import WORD_CHARACTER, words_of

Lines = Sequence[str]
Phrase = tuple[str, ...]

# A word with its apostrophes and hyphens, a number, or any other character
_UNIT = regex.compile(rf"{WORD_CHARACTER}+(?:(?:['’-]|(?<=\d)[.,](?=\d)){WORD_CHARACTER}+)*|\S")
_LEAST_COUNTS = 0, 1, 2, 5, 10, 100, 1000  # of each band of frequency
_LONGEST_PHRASE = 3
_LEAST_DEVIATIONS = 2.0
_SHOWN_PHRASES = 8
_LONGEST_COMPARED = 1000  # words; finding the differences takes quadratic time


class Band(NamedTuple):
    """Words of similar frequency."""

    frequency: str
    words: int  # in the references
    f1: list[float]  # of each system, in percent


def word_accuracy(
    references: Lines, systems: Sequence[Lines], counts: Mapping[str, int] | None
) -> list[Band]:
    """A word is right if its line's reference has it. By default the references are counted."""
    wanted = list(map(_words, references))
    in_references = Counter(chain.from_iterable(line.elements() for line in wanted))
    frequencies = in_references if counts is None else counts

    def by_band(words: Counter[str]) -> Counter[int]:
        bands = Counter[int]()
        for word, count in words.items():
            bands[bisect_right(_LEAST_COUNTS, frequencies.get(word, 0)) - 1] += count
        return bands

    owed = by_band(in_references)
    scores = []
    for lines in systems:
        written = Counter[str]()
        right = Counter[str]()
        for ours, theirs in zip(map(_words, lines), wanted, strict=True):
            written.update(ours)
            right.update(ours & theirs)
        matches = by_band(right)
        totals = by_band(written) + owed
        scores.append({band: 200 * matches[band] / totals[band] for band in owed})
    labels = [f"{a}" if b == a + 1 else f"{a}–{b - 1}" for a, b in pairwise(_LEAST_COUNTS)]
    labels.append(f"{_LEAST_COUNTS[-1]:,} or more")
    return [Band(labels[band], owed[band], [f1[band] for f1 in scores]) for band in sorted(owed)]


def _words(line: str) -> Counter[str]:
    return Counter(map(str.casefold, words_of(line)))


class Habit(NamedTuple):
    """A word or a phrase that a system writes more or less often than the references do."""

    text: str
    written: int
    in_references: int


def habits(references: Lines, systems: Sequence[Lines]) -> list[dict[str, list[Habit]]]:
    """Each system's words, marks and phrases that stand out most."""
    owed = _phrases(references)
    by_system = []
    for written in map(_phrases, systems):
        # Counts vary by about their root.
        deviations = {
            phrase: difference / math.sqrt(written[phrase] + owed[phrase])
            for phrase in chain(written, owed)
            if abs(difference := written[phrase] - owed[phrase]) >= _LEAST_DEVIATIONS**2
        }
        lists = {}
        for side, sign in (("too_often", 1), ("too_seldom", -1)):
            ranked = sorted(deviations, key=lambda phrase: -sign * deviations[phrase])
            ranked = [p for p in ranked if sign * deviations[p] >= _LEAST_DEVIATIONS]
            words = [phrase for phrase in ranked if len(phrase) == 1][:_SHOWN_PHRASES]
            for kind, chosen in (("words", words), ("phrases", _distinct(ranked))):
                lists[f"{kind}_{side}"] = [Habit(" ".join(p), written[p], owed[p]) for p in chosen]
        by_system.append(lists)
    return by_system


def _phrases(lines: Lines) -> Counter[Phrase]:
    counts = Counter[Phrase]()
    for line in lines:
        units = _UNIT.findall(line)
        for size in range(1, _LONGEST_PHRASE + 1):
            counts.update(zip(*(units[start:] for start in range(size)), strict=False))
    return counts


def _distinct(ranked: Sequence[Phrase]) -> list[Phrase]:
    """The first phrases without punctuation that repeat no part of an earlier one."""
    chosen: list[Phrase] = []
    told = set[tuple[str, str]]()
    for phrase in ranked:
        if (
            phrase[1:]
            and all(word[0].isalnum() for word in phrase)
            and told.isdisjoint(pairwise(phrase))
        ):
            chosen.append(phrase)
            told.update(pairwise(phrase))
    return chosen[:_SHOWN_PHRASES]


class Stretch(NamedTuple):
    text: str
    mark: str  # "right" or "wrong" by the reference, or empty where both systems agree


def marked(text: str, other: str, reference: str) -> list[Stretch]:
    """The whole text, with a mark on each word that the other system's lacks at that place."""
    stretches: list[Stretch] = []
    end = 0
    for start, stop, mark in _marks(text, other, reference):
        gap = text[end:start]
        if stretches and stretches[-1].mark == mark and not gap.strip():
            stretches[-1] = Stretch(stretches[-1].text + text[end:stop], mark)
        else:
            stretches += [Stretch(gap, ""), Stretch(text[start:stop], mark)]
        end = stop
    return [stretch for stretch in (*stretches, Stretch(text[end:], "")) if stretch.text]


def _marks(text: str, other: str, reference: str) -> Iterator[tuple[int, int, str]]:
    ours, theirs = (list(_UNIT.finditer(line))[:_LONGEST_COMPARED] for line in (text, other))
    owed = set(_UNIT.findall(reference.casefold()))
    matcher = SequenceMatcher(None, [u[0] for u in ours], [u[0] for u in theirs], autojunk=False)
    for kind, first, last, *_ in matcher.get_opcodes():
        for unit in ours[first:last] if kind != "equal" else ():
            yield *unit.span(), "right" if unit[0].casefold() in owed else "wrong"
