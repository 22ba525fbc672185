"""Synthetic variants of training pairs, which teach a model what its corpus leaves out.

A small corpus has few numbers and names, and often nothing but whole sentences. So a model learns
neither to copy, nor to stop early. Each variant makes the same change on both sides of a pair.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from random import Random

import numpy as np
import regex

from nmt.corpus.pairs import IdPair, Languages, Pair
from nmt.corpus.word_alignment import DiceScores, Phrase, Words, aligned_phrases, dice_scores
from nmt.data.id_store import EncodedPairs, Integers, Side
from nmt.text.languages import is_word_character, locale_of
from nmt.text.lexicon import Lexicon
from nmt.text.tokenizer import Tokenizer

# How often a pair is replaced by each kind of variant. They were tuned on validation sets.
_SHARES = {
    "without_stop": 0.06,
    "with_number": 0.04,
    "with_name": 0.04,
    "with_variable": 0.005,
    "with_tags": 0.005,
    "in_capitals": 0.005,
}
_FRAGMENTS = 0.15  # for each pair; they are short, so they are added instead
_SINGLE_WORDS = 0.4  # of the fragments
_OTHER_NUMBERS_AND_NAMES = 0.6  # of the pairs whose sides share one
_SHARE_BEFORE_A_STOP = 0.015
_MOST_PAIRS = 256  # are considered in an update, so that a GPU does not wait for the variants
# The size of the sample for the Dice scores
_ALIGNED_PAIRS = 50_000
_ALIGNED_WORD_PAIRS = 20_000_000
_LONGEST_FRAGMENT = 6  # in words
_LONGEST_SLOT = 3  # in words
_VARIABLES = ["%s", "%d", "%1", "{0}", "{}"]
_TAGS = ["b", "i", "a", "em"]
_FINAL_STOP = regex.compile(r"(?<![.\s])\s?[.。।។۔]$")
_DIGITS = regex.compile(r"[0-9]+")


class Augmenter:
    """Varies the pairs of an update. The result depends only on the corpus and the seed."""

    def __init__(
        self,
        pairs: EncodedPairs,
        tokenizer: Tokenizer,
        lexicon: Lexicon,
        languages: Languages,
        max_tokens: int,
    ) -> None:
        self.tokenizer = tokenizer
        self.languages = languages
        self.max_tokens = max_tokens
        self.pieces = [_Piece.of(token, tokenizer) for token in range(len(tokenizer))]
        sample = [(a, b) for a, b in map(self._words, _sample(pairs)) if a and b]
        self.scores: DiceScores = dice_scores(sample)
        self.copies_digits = _copies_digits(sample)
        self.last_words = [_last_words([pair[side] for pair in sample]) for side in (0, 1)]
        self.before_nouns = set(lexicon.before_nouns)
        # Made-up names are spliced from the target's words, so they are in a script that it copies.
        words = (word for word in lexicon.target if len(word) > 3 and word.lower() != word.upper())
        self.name_parts = [word.lower() for word in words][:20_000] if lexicon.copies_names else []

    def __call__(self, pairs: EncodedPairs, indices: Integers, seed: str) -> EncodedPairs:
        random = Random(seed)
        update = pairs.sentences(indices)
        for place in random.sample(range(len(update)), min(len(update), _MOST_PAIRS)):
            source, target = pair = update[place]
            (kind,) = random.choices([*_SHARES, ""], [*_SHARES.values(), 1 - sum(_SHARES.values())])
            may_share = any(self.pieces[token].may_be_copied for token in {*source} & {*target})
            varies_shared = may_share and random.random() < _OTHER_NUMBERS_AND_NAMES
            adds_fragment = random.random() < _FRAGMENTS
            if not (kind or varies_shared or adds_fragment) or not all(words := self._words(pair)):
                continue
            variants = _Variants(self, *words, random)
            variant = variants.with_others() if varies_shared else None
            variant = variant or (getattr(variants, kind)() if kind else None)
            update[place] = self._encoded(variant) or pair
            if adds_fragment and (fragment := self._encoded(variants.fragment())):
                update.append(fragment)
        return EncodedPairs(Side.of([a for a, _ in update]), Side.of([b for _, b in update]))

    def _words(self, pair: IdPair) -> tuple[Words, Words]:
        """Join pieces into words. Without spaces, each piece is a word. Rare letters give none."""
        sides: tuple[Words, Words] = [], []
        for ids, words in zip(pair, sides, strict=True):
            is_open = False
            for piece in map(self.pieces.__getitem__, ids):
                if not piece.text:
                    return [], []
                if words and (words[-1] == " " or (is_open and piece.joins_left)):
                    words[-1] += piece.text
                else:
                    words.append(piece.text)
                is_open = piece.joins_right
        return sides

    def _encoded(self, variant: Pair | None) -> IdPair | None:
        if variant is None:
            return None
        (source,) = self.tokenizer.for_sources.encode(variant[:1])
        (target,) = self.tokenizer.encode(variant[1:])
        fits = source and target and max(len(source), len(target)) <= self.max_tokens
        return (source, target) if fits else None


@dataclass(frozen=True)
class _Piece:
    text: str  # empty for a byte of a longer character
    joins_left: bool
    joins_right: bool
    may_be_copied: bool  # it has a digit or a capital

    @classmethod
    def of(cls, token: int, tokenizer: Tokenizer) -> "_Piece":
        text = " " * tokenizer.starts_word(token) + tokenizer.decode([token]).replace("\ufffd", "")
        may_be_copied = text != text.lower() or any(map(str.isdigit, text))
        return cls(text, is_word_character(text[:1]), is_word_character(text[-1:]), may_be_copied)


@dataclass
class _Variants:
    """The variants of one pair. Each method gives None where the pair does not suit it."""

    corpus: Augmenter
    source: Words
    target: Words
    random: Random

    def with_others(self) -> Pair | None:
        """Other numbers and names, for those that both sides share."""
        in_target = {word.strip() for word in self.target}
        others = {}
        for word in map(str.strip, self.source):
            if word in in_target and _DIGITS.fullmatch(word) and word not in ("0", "1"):
                others[word] = self._digits(self.random.choice([len(word), len(word), 2, 3]))
        for word in map(str.strip, self.source[1:] if self.corpus.name_parts else []):
            if word in in_target and len(word) > 2 and word.istitle() and word.isalpha():
                others[word] = self._name()

        def changed(words: Words) -> str:
            return "".join(w.replace(w.strip(), others.get(w.strip(), w.strip())) for w in words)

        return (changed(self.source), changed(self.target)) if others else None

    def with_number(self) -> Pair | None:
        """A number in place of a phrase. Masked text looks like this too."""
        if not self.corpus.copies_digits:
            return None
        first = self._digits(self.random.choice([1, 2, 2, 2, 2, 3, 3, 4, 4, 5, 6]))
        kind = "none"
        if len(first) <= 3:
            kind = self.random.choices(["none", "decimal", "group"], [10, 1, 1])[0]
        rest = self._digits(3 if kind == "group" else self.random.randint(1, 2))
        source, target = (
            first if kind == "none" else first + _separator(language, kind) + rest
            for language in self.corpus.languages.both
        )
        return self._replaced(self._slots, lambda _: source, lambda _: target)

    def with_name(self) -> Pair | None:
        if not self.corpus.name_parts:
            return None
        name = " ".join(self._name() for _ in range(self.random.randint(1, 2)))
        # Where nouns have capitals, a word after an article is a noun, and should be translated.
        before = ["", *(word.strip().lower() for word in self.source)]
        nouns_follow = self.corpus.before_nouns.__contains__
        slots = [
            (words, translation)
            for words, translation in self._slots
            if not nouns_follow(before[words.start]) and not nouns_follow(before[words.stop])
        ]
        return self._replaced(slots, lambda _: name, lambda _: name)

    def with_variable(self) -> Pair | None:
        variable = self.random.choice(_VARIABLES)
        return self._replaced(self._slots, lambda _: variable, lambda _: variable)

    def with_tags(self) -> Pair | None:
        tagged = "<{0}>{{}}</{0}>".format(self.random.choice(_TAGS)).format
        return self._replaced(self._slots, tagged, tagged)

    def in_capitals(self) -> Pair | None:
        """A few words in capitals. A whole line would take three times its usual tokens."""
        return self._replaced(self._slots, str.upper, str.upper)

    def without_stop(self) -> Pair | None:
        (source, a), (target, b) = (_FINAL_STOP.subn("", "".join(w)) for w in self._sides)
        return (source, target) if a and b else None

    def fragment(self) -> Pair | None:
        """A few words on their own: as they stand, or like a title, or like a short sentence."""
        if not self._phrases:
            return None
        words = [phrase for phrase in self._phrases if phrase[0].stop - phrase[0].start == 1]
        choices = words if words and self.random.random() < _SINGLE_WORDS else self._phrases
        phrase = self.random.choice(choices)
        form = self.random.random()
        source, target = ("".join(w[p]).strip() for w, p in zip(self._sides, phrase, strict=True))
        if (phrase[0].start == 0) != (phrase[1].start == 0):  # only one has a capital
            return None
        if phrase[0].start == 0 and form < 0.3 and self.without_stop():
            return source + self.source[-1], target + self.target[-1]
        if source[0].islower() and form < 0.3:
            return source[0].upper() + source[1:], target[0].upper() + target[1:]
        return source, target

    @property
    def _sides(self) -> tuple[Words, Words]:
        return self.source, self.target

    @cached_property
    def _phrases(self) -> list[Phrase]:
        """The aligned phrases, without those that end in a word such as "the" or "of"."""
        ours, theirs = self.corpus.last_words
        return [
            (a, b)
            for a, b in aligned_phrases(*self._sides, self.corpus.scores, _LONGEST_FRAGMENT)
            if self.source[a.stop - 1] in ours and self.target[b.stop - 1] in theirs
        ]

    @property
    def _slots(self) -> list[Phrase]:
        return [
            phrase for phrase in self._phrases if phrase[0].stop - phrase[0].start <= _LONGEST_SLOT
        ]

    def _replaced(self, slots: Sequence[Phrase], *changes: Callable[[str], str]) -> Pair | None:
        """Change one of these phrases, on each side by its own function."""
        if not slots:
            return None
        texts = []
        for words, run, change in zip(self._sides, self.random.choice(slots), changes, strict=True):
            old = "".join(words[run])
            new = old.replace(old.strip(), change(old.strip()))
            texts.append("".join([*words[: run.start], new, *words[run.stop :]]))
        return texts[0], texts[1]

    def _digits(self, length: int) -> str:
        return str(self.random.randrange(max(2, 10 ** (length - 1)), 10**length))

    def _name(self) -> str:
        """The start of one word, perhaps the middle of another, and the end of a third."""
        first, middle, last = self.random.choices(self.corpus.name_parts, k=3)
        a = self.random.randint(1, 4)
        b = self.random.randint(0, 3)
        c = self.random.randint(2, 4)
        return (first[:a] + middle[1 : 1 + b] + last[-c:]).capitalize()


def _sample(pairs: EncodedPairs) -> list[IdPair]:
    order = np.random.default_rng(0).permutation(len(pairs))[:_ALIGNED_PAIRS]
    word_pairs = np.cumsum(pairs.source.lengths[order].astype(int) * pairs.target.lengths[order])
    return pairs.sentences(order[word_pairs <= _ALIGNED_WORD_PAIRS])


def _last_words(sentences: Sequence[Words]) -> set[str]:
    """The words that can end a phrase, since they often stand before a punctuation mark."""
    counts = Counter(word for words in sentences for word in words)
    pairs = (pair for words in sentences for pair in pairwise([*words, "."]))
    last = Counter(word for word, after in pairs if after in ".,!?。，！？")
    return {word for word, count in last.items() if count >= _SHARE_BEFORE_A_STOP * counts[word]}


def _copies_digits(sample: Sequence[tuple[Words, Words]]) -> bool:
    """False where one language has digits of its own."""
    sides = [[set(regex.findall(r"\d+", "".join(words))) for words in pair] for pair in sample]
    both = [bool(source & target) for source, target in sides if source and target]
    return 2 * sum(both) >= len(both)


def _separator(language: str, kind: str) -> str:
    return str(locale_of(language).number_symbols["latn"][kind])
