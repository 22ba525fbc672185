"""Which words of a source the model has learnt, and which of the others are names.

A model's lexicon knows the words of its corpus. Without one, every word counts as known.
"""

import operator
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Literal, NamedTuple

import regex

from nmt.config.settings import Direction
from nmt.text.hashed_lexicon import HashedLexicon
from nmt.text.languages import (
    Match,
    base_language,
    capitalises_nouns,
    find_words,
    words_of,
)
from nmt.text.literals import Form, LiteralToken
from nmt.text.repeats import DOUBLED_BY_GRAMMAR
from nmt.translation.terms.glossary import occurrences

Kind = Literal["word", "derived", "name", "perhaps a name"]

_SHORTEST_STEM = 4
_LONGEST_ENDING = 2
_LONGEST_WORD = 40
_SHORTEST_PART = 3
_COMMON = 10  # a shorter part than a stem must have been seen more often
_SEVERAL = 3
_MOST_SHARP_S = 3
_SHARE_OF_EXACT_NAMES = 0.5
_ACCESS_MARK = regex.compile(r"[_&~](?=\p{L})")
_WORDS = regex.compile(r"\p{L}++(?:[-'’/]\p{L}++)*+")
_A_NUMBER = "0"
_AFTER_A_NUMBER = regex.compile(r"(?<=\d[ -])")
_NAME_JOINT = regex.compile(r"[ '’-]")


class Unknown(NamedTuple):
    """Words that the model has not learnt. A derived word is made of ones that it has."""

    start: int
    end: int
    text: str
    kind: Kind


class KnownWords:
    def __init__(self, direction: Direction, lexicon: HashedLexicon | None) -> None:
        self.source_lang, self.target_lang = direction
        self.lexicon = lexicon
        self.nouns_have_capitals = capitalises_nouns(self.source_lang)
        self._doubled = DOUBLED_BY_GRAMMAR.get(base_language(self.target_lang), set())
        self._is_derived = lru_cache(100_000)(self._can_be_derived)
        self.copies_names = bool(self.lexicon and self.lexicon.copies_names)
        # Otherwise one of the languages inflects names, or has its own for many places.
        self.copies_names_exactly = (
            not self.lexicon or self.lexicon.copied_names >= _SHARE_OF_EXACT_NAMES
        )

    def knows(self, word: str) -> bool:
        """Whether the model has learnt the word in any letter case."""
        return not self.lexicon or self.lexicon.in_source(word) > 0

    def lists_all(self, words: Sequence[str]) -> bool:
        """Whether there is a lexicon, and it has all these words in some letter case."""
        return self.lexicon is not None and all(map(self.lexicon.in_source, words))

    def has_seen(self, word: str) -> bool:
        """Whether the model has learnt the word in this letter case."""
        return not self.lexicon or self.lexicon.exactly_in_source(word) > 0

    def usual_form(self, word: str) -> str:
        """The word in its commonest letter case. An unknown one gets a name's."""
        return max(_spellings(word), key=self.lexicon.exactly_in_source) if self.lexicon else word

    def is_usually_lower_case(self, word: str) -> bool:
        return self.knows(word) and self.usual_form(word).islower()

    def holds_name(self, text: str, name: str) -> bool:
        """Whether a translation has the name. A language that inflects names may change its end."""
        text = text.replace("-", " ")  # German joins a name to its noun
        name = name.replace("-", " ")
        stems = (word[: max(4, len(word) - 2)] for word in name.split())
        if not self.copies_names_exactly:
            return all(stem in text for stem in stems)
        if name.removesuffix("s") not in text:  # the Brennan Centre is the "Centre Brennan"
            return " " in name and all(self.holds_name(text, word) for word in name.split())
        genitive = f"{name.removesuffix('s')}’s", f"{name.removesuffix('s')}'s"
        endings = ["", "s"] if capitalises_nouns(self.target_lang) else [""]
        return any(occurrences(form, text) for form in (*(name + e for e in endings), *genitive))

    def is_target_word(self, word: str) -> bool:
        return not self.lexicon or self.lexicon.in_target(word) > 0

    def is_made_up(self, word: str) -> bool:
        """Whether the targets have neither the word, nor its stem, nor the end of its compound."""
        if not self.lexicon or self.is_target_word(word) or len(word) > _LONGEST_WORD:
            return False
        ends = range(max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING), len(word))
        starts = range(_SHORTEST_PART, len(word) - _SHORTEST_STEM + 1)
        parts = [*(word[:end] for end in ends), *(word[start:] for start in starts)]
        return not any(self.lexicon.in_target(part) >= _SEVERAL for part in parts)

    def may_be_doubled(self, word: str) -> bool:
        """Whether the target language rightly repeats this word or phrase."""
        *words, last = word.split()
        if last == "…" and len(words) == 2 and all(map(self._is_target_function_word, words)):
            return True  # as in "on the phone on the street"
        return word in self._doubled or bool(self.lexicon and self.lexicon.is_often_doubled(word))

    def is_function_word(self, word: str) -> bool:
        """Whether the source language uses the word as often as its articles and prepositions."""
        return self.lexicon is not None and self._count(word) >= self.lexicon.function_word_count

    def is_common_in_target(self, word: str) -> bool:
        """The same for the target language. Without a lexicon, any single word may be."""
        if not self.lexicon:
            return " " not in word
        return self._is_target_function_word(word)

    def _is_target_function_word(self, word: str) -> bool:
        lexicon = self.lexicon
        return lexicon is not None and lexicon.in_target(word) >= lexicon.function_word_count

    def form_of(self, literal: LiteralToken) -> Form | None:
        """What a literal is in the light of the corpus. None is a word of the source language."""
        lexicon = self.lexicon
        if not lexicon:
            return literal.form
        if lexicon.copies(literal.text) is False or set() < literal.signs <= set(lexicon.letters):
            return "access key" if literal.form == "access key" else None
        words = words_of(literal.text)
        is_words = all(len(word) > 1 and self.knows(word) for word in words)
        label, marks = _ACCESS_MARK.subn("", literal.text)
        is_label = marks == 1 and _WORDS.fullmatch(label) and not label.isupper()
        if is_label and self.lists_all(words_of(label)) and not (is_words and label.islower()):
            return "access key"
        # A space is missing in "spielen.eine", since the corpus would copy no such words.
        is_prose = is_words and literal.signs == {"."} and not any(map(self.is_target_word, words))
        return "joined words" if is_prose and literal.text[0] != "." else literal.form

    def is_usually_translated(self, word: str) -> bool:
        """Whether the model has learnt the word or its parts, and the targets seldom copy it."""
        if not self.lexicon or len(word) > _LONGEST_WORD or not self._is_derived(word):
            return False
        return 2 * self.lexicon.in_target(word) <= self.lexicon.in_source(word)

    def wrongly_copied(self, given: Sequence[str], written: Sequence[str]) -> list[str]:
        """The words in both texts that the corpus has several times, and always translates."""
        shared = dict.fromkeys(filter(set(written).__contains__, given))
        return [w for w in shared if not self.is_target_word(w) and self._count(w) >= _SEVERAL]

    def are_in_target_language(self, words: Sequence[str]) -> bool:
        """Whether nearly all these words are far commoner in the corpus's targets."""
        if not self.lexicon or len(words) < 3:
            return False
        others = 0
        for word in words:
            others += self.lexicon.in_target(word) <= 5 * self.lexicon.in_source(word)
            if 4 * others > len(words):
                return False
        return True

    def unknown(self, text: str) -> Iterator[Unknown]:
        """The unknown words in order. Neighbours with capitals are one name."""
        words = find_words(text)
        place = 0
        while place < len(words):
            first = place
            place = place + 1
            if self.knows(words[first][0]):
                continue
            if words[first][0][0].isupper():
                # A first word has its capital in any case, and the targets may have "On" too.
                least = int(self.is_usually_lower_case(words[0][0]))
                while first > least and self._joins_name(text, words[first - 1], words[first], -1):
                    first -= 1
                while place < len(words) and self._joins_name(text, words[place - 1], words[place]):
                    place += 1
            start = words[first].start()
            end = words[place - 1].end()
            before = words[first - 1][0].lower() if first else None
            if _AFTER_A_NUMBER.match(text, start):
                before = _A_NUMBER
            kind = self._kind([word[0] for word in words[first:place]], before)
            yield Unknown(start, end, text[start:end], kind)

    def _joins_name(self, text: str, left: Match, right: Match, side: int = 1) -> bool:
        """Whether the word on this side has a capital, and is unknown or known only as a name."""
        word = (right if side > 0 else left)[0]
        lexicon = self.lexicon
        if not (word[0].isupper() and _NAME_JOINT.fullmatch(text, left.end(), right.start())):
            return False
        is_known_name = lexicon and (
            0 < lexicon.exactly_in_source(word) <= 2 * lexicon.capitalised_in_target(word)
        )
        return bool(is_known_name) or (side > 0 and not self.knows(word))

    def _kind(self, words: list[str], before: str | None) -> Kind:
        if self.nouns_have_capitals and words[0].islower():
            return "derived"  # a verb or an adjective, which is mostly another form of a known one
        # Long words stay out of the cache, so that its memory is bounded.
        is_derived = all(len(word) <= _LONGEST_WORD and self._is_derived(word) for word in words)
        if not words[0][0].isupper() or self._stands_before_nouns(before):
            return "derived" if is_derived else "word"
        if not self.nouns_have_capitals and (before or len(words) > 1):
            return "name"
        if is_derived:
            return "derived"
        if len(words) > 1 or words[0].isupper():
            return "name"
        if self._has_known_head(words[0][:_LONGEST_WORD]):
            return "derived"
        return "perhaps a name"

    def _stands_before_nouns(self, word: str | None) -> bool:
        if word == _A_NUMBER:
            return self.nouns_have_capitals
        return bool(word and self.lexicon and self.lexicon.stands_before_nouns(word))

    def _can_be_derived(self, word: str, parts: int = 3) -> bool:
        """Whether the word is a known one with another ending, or a compound of known ones."""
        word = word.casefold()
        if not self.lexicon or len(word) > _LONGEST_WORD:
            return False
        cuts = range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1) if parts > 1 else ()
        return self._has_known_stem(word) or any(
            self._has_known_stem(word[:cut]) and self._is_derived(word[cut:], parts - 1)
            for cut in cuts
        )

    def _has_known_stem(self, word: str) -> bool:
        if len(word) < _SHORTEST_STEM:
            return self._count(word) > _COMMON
        ends = range(max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING), len(word) + 1)
        return any(self._count(word[:end]) for end in ends)

    def _has_known_head(self, word: str) -> bool:
        """Whether the word ends in a common one, as a German compound does."""
        cuts = range(_SHORTEST_PART, len(word) - _SHORTEST_STEM)
        return any(self._count(word[cut:]) > _COMMON for cut in cuts)

    def _count(self, word: str) -> int:
        """How often the corpus's sources have the word, in its usual letter case."""
        return self.lexicon.in_source(word) if self.lexicon else 0


def _spellings(word: str) -> Iterator[str]:
    """The ways in which a corpus may have the word. In capitals, ß is written SS."""
    first, *rest = word.lower().split("ss", _MOST_SHARP_S)
    for joints in product(["ss", "ß"], repeat=len(rest)):
        lower = first + "".join(map(operator.add, joints, rest))
        yield from (lower.capitalize(), lower)
    yield from (word, word.upper())
