"""Which words of a source the model has learnt, and which of the others are names.

A model's lexicon lists the words of its corpus. For an older model, its tokenizer gives a rougher
answer: a word that falls into many short pieces was rare or absent.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import regex

from nmt.text.languages import Match, capitalises_nouns, find_words, usual_letters
from nmt.text.lexicon import usual_forms
from nmt.translation.loading import LoadedModel
from nmt.translation.terms.glossary import occurrences

Kind = Literal["word", "derived", "name", "perhaps a name", "name or phrase"]

_SHORTEST_STEM, _LONGEST_ENDING, _LONGEST_WORD = 4, 2, 40
_SHORTEST_PART, _COMMON = 3, 10  # a shorter part than a stem must have been seen more often
_SEVERAL = 3
_UNKNOWN_PIECES, _UNKNOWN_PIECE_LENGTH = 4, 2.2  # without a lexicon
_SHARE_OF_EXACT_NAMES = 0.5
_NAME_JOINT = regex.compile(r"[ '’-]")


class Unknown(NamedTuple):
    """Words that the model has not learnt. A derived word is made of ones that it has."""

    start: int
    end: int
    text: str
    kind: Kind


class KnownWords:
    def __init__(self, model: LoadedModel) -> None:
        self.model, self.lexicon = model, (lexicon := model.lexicon)
        self.nouns_have_capitals = capitalises_nouns(model.config.source_lang)
        self._usual = usual_forms(lexicon.source) if lexicon else {}
        self._in_target = usual_forms(lexicon.target) if lexicon else {}
        self._before_nouns = set(lexicon.before_nouns if lexicon else ())
        self._is_derived = lru_cache(100_000)(self._can_be_derived)
        self._pieces = lru_cache(100_000)(lambda word: model.encode_sources([word])[0])
        letters = map(usual_letters, (model.config.source_lang, model.config.target_lang))
        self.copies_names = lexicon.copies_names if lexicon else len(set(letters)) == 1

    def knows(self, word: str) -> bool:
        """Whether the model has learnt the word in any letter case."""
        if self.lexicon:
            return word.casefold() in self._usual
        ids = self._pieces(self.usual_form(word))
        is_shattered = len(ids) >= _UNKNOWN_PIECES and len(word) < _UNKNOWN_PIECE_LENGTH * len(ids)
        return not is_shattered and not any(map(self.model.tokenizer.is_byte, ids))

    def lists_all(self, words: Sequence[str]) -> bool:
        """Whether there is a lexicon, and it has all these words in some letter case."""
        return bool(self.lexicon) and all(map(self._usual.__contains__, map(str.casefold, words)))

    def has_seen(self, word: str) -> bool:
        """Whether the model has learnt the word in this letter case."""
        return word in self.lexicon.source if self.lexicon else word == self.usual_form(word)

    def usual_form(self, word: str) -> str:
        """The word in its commonest letter case. An unknown one gets a name's."""
        if self.lexicon:
            return self._usual.get(word.casefold()) or word.capitalize()
        forms = word.lower(), word.capitalize(), word
        return min(forms, key=lambda form: len(self._pieces(form)))

    def is_usually_lower_case(self, word: str) -> bool:
        return self.knows(word) and self.usual_form(word).islower()

    def holds_name(self, text: str, name: str) -> bool:
        """Whether a translation has the name. A language that inflects names may change its end."""
        is_exact = not self.lexicon or self.lexicon.copied_names >= _SHARE_OF_EXACT_NAMES
        stems = (word[: max(4, len(word) - 2)] for word in name.split())
        if not is_exact:
            return all(stem in text for stem in stems)
        if name.removesuffix("s") not in text:
            return False
        genitive = f"{name.removesuffix('s')}’s", f"{name.removesuffix('s')}'s"
        endings = ["", "s"] if capitalises_nouns(self.model.config.target_lang) else [""]
        return any(occurrences(form, text) for form in (*(name + e for e in endings), *genitive))

    def is_target_word(self, word: str) -> bool:
        return not self.lexicon or word.casefold() in self._in_target

    def wrongly_copied(self, given: Sequence[str], written: Sequence[str]) -> list[str]:
        """The words in both texts that the corpus has several times, and always translates."""
        shared = dict.fromkeys(filter(set(written).__contains__, given))
        return [w for w in shared if not self.is_target_word(w) and self._count(w) >= _SEVERAL]

    def are_in_target_language(self, words: Sequence[str]) -> bool:
        """Whether nearly all these words are far commoner in the corpus's targets."""
        if not self.lexicon or len(words) < 3:
            return False
        target, others = self.lexicon.target, 0
        for key in map(str.casefold, words):
            others += target.get(self._in_target.get(key, ""), 0) <= 5 * self._count(key)
            if 4 * others > len(words):
                return False
        return True

    def unknown(self, text: str) -> Iterator[Unknown]:
        """The unknown words in order. Neighbours with capitals are one name."""
        words, place = find_words(text), 0
        while place < len(words):
            first, place = place, place + 1
            if self.knows(words[first][0]):
                if not self.lexicon and self._may_be_a_full_name(text, words[first : first + 2]):
                    start, end, place = words[first].start(), words[place].end(), place + 1
                    yield Unknown(start, end, text[start:end], "name or phrase")
                continue
            if words[first][0][0].isupper():
                while first and self._joins_name(text, words[first - 1], words[first], -1):
                    first -= 1
                while place < len(words) and self._joins_name(text, words[place - 1], words[place]):
                    place += 1
            start, end = words[first].start(), words[place - 1].end()
            before = words[first - 1][0].lower() if first else None
            kind = self._kind([word[0] for word in words[first:place]], before)
            yield Unknown(start, end, text[start:end], kind)

    def _may_be_a_full_name(self, text: str, words: Sequence[Match]) -> bool:
        """Without a lexicon, two words with capitals and without pieces of their own are rare."""
        forms = [self.usual_form(word[0]) for word in words if word[0].istitle()]
        is_pair = len(forms) == 2 and text[words[0].end() : words[1].start()] == " "
        return is_pair and all(len(self._pieces(form)) > 1 for form in forms)

    def _joins_name(self, text: str, left: Match, right: Match, side: int = 1) -> bool:
        """Whether the word on this side has a capital, and is unknown or known only as a name."""
        word, lexicon = (right if side > 0 else left)[0], self.lexicon
        if not (word[0].isupper() and _NAME_JOINT.fullmatch(text, left.end(), right.start())):
            return False
        is_known_name = lexicon and lexicon.target.get(word, 0) >= lexicon.source.get(word, 1e9) / 2
        return bool(is_known_name) or (side > 0 and not self.knows(word))

    def _kind(self, words: list[str], before: str | None) -> Kind:
        if self.nouns_have_capitals and words[0].islower() and self.lexicon:
            return "derived"  # a verb or an adjective, which is mostly another form of a known one
        # Long words stay out of the cache, so that its memory is bounded.
        is_derived = all(len(word) <= _LONGEST_WORD and self._is_derived(word) for word in words)
        if not words[0][0].isupper() or before in self._before_nouns:
            return "derived" if is_derived else "word"
        if not self.nouns_have_capitals and (before or len(words) > 1):
            return "name"
        if is_derived:
            return "derived"
        if len(words) > 1 or words[0].isupper():
            return "name"
        if self._has_known_head(words[0][:_LONGEST_WORD]):
            return "derived"
        return "perhaps a name" if self.lexicon else "word"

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
        return any(word[:end] in self._usual for end in ends)

    def _has_known_head(self, word: str) -> bool:
        """Whether the word ends in a common one, as a German compound does."""
        cuts = range(_SHORTEST_PART, len(word) - _SHORTEST_STEM)
        return any(self._count(word[cut:]) > _COMMON for cut in cuts)

    def _count(self, word: str) -> int:
        """How often the corpus's sources have the word, in its usual letter case."""
        usual = self._usual.get(word.casefold(), "")
        return self.lexicon.source.get(usual, 0) if self.lexicon else 0
