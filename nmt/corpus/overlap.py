"""What a model has seen, so that a score can say how much of its test set is not new.

Two sentences count as the same if they differ only in case, punctuation or spacing. A pair
overlaps if either of its sentences does, on either side, since a model also learns by heart the
targets that it met with other sources.
"""

import hashlib
import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

import numpy as np
import regex
from numpy.typing import NDArray
from pydantic import BaseModel

from nmt.config.settings import Direction
from nmt.corpus.pairs import Pair
from nmt.system.cache import digest
from nmt.system.workers import chunked, parallel_map
from nmt.text.metrics import is_tab_separated, split_references
from nmt.text.tokenizer import normalise

Hashes = NDArray[np.uint64]
Split = Literal["valid", "test"]

_SENTENCES_AT_ONCE = 100_000
_NOT_WORDS = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def sentence_hashes(sentences: Iterable[str]) -> Hashes:
    """One hash for each normalised sentence, in order."""
    parts = parallel_map(_hash_chunk, chunked(sentences, _SENTENCES_AT_ONCE))
    return np.frombuffer(b"".join(parts), "<u8")


def _hash_chunk(sentences: Sequence[str]) -> bytes:
    return b"".join(hashlib.blake2b(_essence(text), digest_size=8).digest() for text in sentences)


def _essence(sentence: str) -> bytes:
    text = html.unescape(sentence).casefold()  # Moses writes entities for quotes
    return (_NOT_WORDS.sub("", text) or text.replace(" ", "")).encode()


def columns_of(pairs: Sequence[Pair]) -> list[list[str]]:
    """A scored set's sources, and each set of its references."""
    sources = [source for source, _ in pairs]
    targets = [target for _, target in pairs]
    if is_tab_separated(sources):  # then the tabs are part of the text
        return [sources, targets]
    return [sources, *split_references(targets)]


def hashes_of_sets(sets: Iterable[Sequence[Pair]]) -> Hashes:
    """The sorted hashes of all sentences in these validation or test sets."""
    sentences = (normalise(text) for pairs in sets for text in chain(*columns_of(pairs)))
    return np.unique(sentence_hashes(filter(None, sentences)))


def is_among(hashes: Hashes, known: Hashes) -> NDArray[np.bool_]:
    """`known` must be sorted. It may be large, and `np.isin` would sort it again."""
    if not len(known):
        return np.zeros(hashes.shape, bool)
    places = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
    return known[places] == hashes


def overlapping(columns: Sequence[Sequence[str]], known: Hashes) -> NDArray[np.bool_]:
    """For each line of a scored set, whether any of its sentences is among these."""
    hashes = np.array([sentence_hashes(map(normalise, column)) for column in columns])
    return np.asarray(is_among(hashes, known).any(axis=0))


class ScoredSet(BaseModel):
    direction: Direction
    split: Split
    pairs: list[Pair]


@dataclass(frozen=True)
class SeenText:
    """What one or more models were trained and scored on."""

    trained: Hashes = field(default_factory=lambda: np.empty(0, np.uint64))  # sorted
    sets: Sequence[ScoredSet] = ()  # a model's own come before its parents'
    is_complete: bool = True  # false if some of the training text is not known

    @classmethod
    def joined(cls, parts: Sequence["SeenText"]) -> "SeenText":
        if len(parts) <= 1:
            return parts[0] if parts else cls()
        sets: list[ScoredSet] = []
        for scored in chain.from_iterable(part.sets for part in parts):
            if scored not in sets:
                sets.append(scored)
        trained = np.unique(np.concatenate([part.trained for part in parts]))
        return cls(trained, sets, all(part.is_complete for part in parts))

    @property
    def is_empty(self) -> bool:
        return not (len(self.trained) or self.sets)

    @property
    def fingerprint(self) -> str:
        trained = hashlib.sha256(self.trained.tobytes()).hexdigest()
        return digest([trained, [scored.model_dump() for scored in self.sets]])

    def scored(self, split: Split | None = None) -> Hashes:
        """The sentences of the validation or the test sets, or by default of both."""
        return hashes_of_sets(s.pairs for s in self.sets if split in (None, s.split))
