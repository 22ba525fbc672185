"""A lexicon that can be shared: it answers for a given word, and lists none.

Each word is kept only as a short salted hash. As with a Bloom filter, about one in 4,000 other
words gets the same answer as a word of the corpus, so trying many words gives mostly wrong ones.
"""

import hashlib
import sys
from array import array
from bisect import bisect_left
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from nmt.text.lexicon import SHARE_OF_COPIED_NAMES, Lexicon, usual_forms

_WORD_RARITY = 2**12  # of false hits
_SPAN_RARITY = 2**20  # a false hit would leave a span unprotected
_FEWEST_KEYS = 2**12
_FUNCTION_WORDS = 30
_LONGEST_CACHED = 40
_COPIED = 1
_NOT_COPIED = 2


class HashTable(BaseModel):
    """Sorted hashes with a count for each, as little-endian integers of 32 bits."""

    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    salt: bytes
    modulus: int
    hashes: bytes
    counts: bytes

    @classmethod
    def of(cls, counts: Mapping[str, int], rarity: int) -> Self:
        """The salt depends on all the keys, so that equal corpora give equal files."""
        salt = hashlib.blake2b("\n".join(sorted(counts)).encode(), digest_size=16).digest()
        modulus = min(max(len(counts), _FEWEST_KEYS) * rarity, 2**32)
        by_hash: dict[int, int] = {}
        for key, count in counts.items():
            hashed = _hash(key, salt, modulus)
            by_hash[hashed] = max(count, by_hash.get(hashed, 0))
        hashes = sorted(by_hash)
        return cls(
            salt=salt,
            modulus=modulus,
            hashes=_little_endian(array("I", hashes)).tobytes(),
            counts=_little_endian(array("I", map(by_hash.__getitem__, hashes))).tobytes(),
        )

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if len(self.hashes) != len(self.counts) or len(self.counts) % 4 or self.modulus < 1:
            raise ValueError("its hashes and counts do not fit")
        return self

    def counter(self) -> Callable[[str], int]:
        """A function from a key to its count, which is 0 for a key that the table lacks."""
        hashes = _little_endian(array("I", self.hashes))
        counts = _little_endian(array("I", self.counts))
        salt = self.salt
        modulus = self.modulus

        def count(key: str) -> int:
            hashed = _hash(key, salt, modulus)
            place = bisect_left(hashes, hashed)
            return counts[place] if place < len(hashes) and hashes[place] == hashed else 0

        return count


class HashedLexicon(BaseModel):
    """A fine-tuned model has its parent's tables too, since hashes cannot be merged."""

    words: list[HashTable]  # each key is a word, after a letter that tells what was counted
    spans: list[HashTable]
    function_word_count: int  # only the commonest source words are this frequent
    copied_names: float
    letters: str

    @classmethod
    def of(cls, lexicon: Lexicon) -> Self:
        counts = {f"n{word}": 1 for word in lexicon.before_nouns}
        counts |= {f"d{word}": 1 for word in lexicon.doubled}
        counts |= {f"s{word}": count for word, count in lexicon.source.items()}
        for prefix, words in (("S", lexicon.source), ("T", lexicon.target)):
            counts |= {prefix + folded: words[word] for folded, word in usual_forms(words).items()}
        counts |= {f"t{word}": n for word, n in lexicon.target.items() if not word.islower()}
        spans = {span: _COPIED if copied else _NOT_COPIED for span, copied in lexicon.spans.items()}
        return cls(
            words=[HashTable.of(counts, _WORD_RARITY)],
            spans=[HashTable.of(spans, _SPAN_RARITY)],
            function_word_count=min([*lexicon.source.values()][:_FUNCTION_WORDS], default=1),
            copied_names=lexicon.copied_names,
            letters=lexicon.letters,
        )

    def after(self, parent: "HashedLexicon") -> "HashedLexicon":
        """The lexicon of a model that learnt from the parent's corpus, and then from this one."""
        return HashedLexicon(
            words=self.words + parent.words,
            spans=self.spans + parent.spans,
            function_word_count=self.function_word_count + parent.function_word_count,
            copied_names=max(parent.copied_names, self.copied_names),
            letters="".join(sorted({*self.letters, *parent.letters})),
        )

    @property
    def copies_names(self) -> bool:
        return self.copied_names >= SHARE_OF_COPIED_NAMES

    def in_source(self, word: str) -> int:
        """How often the sources have the word, in its commonest letter case."""
        return self._count("S" + word.casefold())

    def in_target(self, word: str) -> int:
        return self._count("T" + word.casefold())

    def exactly_in_source(self, word: str) -> int:
        """How often the sources have the word in this letter case."""
        return self._count("s" + word)

    def capitalised_in_target(self, word: str) -> int:
        """How often the targets have this word, which has a capital, in this letter case."""
        return self._count("t" + word)

    def stands_before_nouns(self, word: str) -> bool:
        return self._count("n" + word.lower()) > 0

    def is_often_doubled(self, word: str) -> bool:
        return self._count("d" + word.lower()) > 0

    def copies(self, span: str) -> bool | None:
        """Whether the corpus copies the span. None if the span is not common there."""
        answers = (count(span) for count in self._span_counters)
        return next((answer == _COPIED for answer in answers if answer), None)

    @cached_property
    def _span_counters(self) -> list[Callable[[str], int]]:
        return [table.counter() for table in self.spans]

    @cached_property
    def _count(self) -> Callable[[str], int]:
        counters = [table.counter() for table in self.words]

        @lru_cache(100_000)
        def count(key: str) -> int:
            return sum(counter(key) for counter in counters)

        # Long keys stay out of the cache, so that its memory is bounded.
        return lambda key: count(key) if len(key) <= _LONGEST_CACHED else count.__wrapped__(key)


def _hash(key: str, salt: bytes, modulus: int) -> int:
    digest = hashlib.blake2b(key.encode(errors="replace"), digest_size=8, salt=salt).digest()
    return int.from_bytes(digest, "little") % modulus


def _little_endian(numbers: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
