"""Sentence pairs as token ids: in memory, or on disk and memory-mapped."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nmt.corpus.cleaning import TOO_LONG, open_drop_log
from nmt.corpus.pairs import PAIRS_AT_ONCE, IdPair, Pair
from nmt.corpus.text_store import TextStore, kept_sizes
from nmt.system.files import read_json, write_json
from nmt.system.workers import chunked, parallel_map
from nmt.text.tokenizer import EOS, Tokenizer

Integers = NDArray[np.integer]

_MOST_COUNTED_TOKENS = 20_000_000
_SIDES = ("source", "target")


class Side:
    """One language's sentences end to end, each closed by EOS."""

    def __init__(self, ids: Integers, lengths: Integers) -> None:
        self.ids = ids
        self.lengths = lengths
        self._ends = np.cumsum(lengths, dtype=np.int64)

    @classmethod
    def of(cls, sentences: Sequence[list[int]]) -> "Side":
        ids = np.fromiter(
            chain.from_iterable((*sentence, EOS) for sentence in sentences), dtype=np.int32
        )
        return cls(ids, np.array([len(sentence) + 1 for sentence in sentences], dtype=np.int16))

    def token_counts(self, vocab_size: int) -> NDArray[np.float32]:
        """One more than each token's count. Of a large corpus, evenly spread tokens are counted."""
        spread = self.ids[:: len(self.ids) // _MOST_COUNTED_TOKENS + 1]
        return (np.bincount(spread, minlength=vocab_size) + 1).astype(np.float32)

    def take(self, indices: Integers) -> tuple[Integers, Integers]:
        """These sentences' ids, end to end, and their lengths."""
        lengths = self.lengths[indices].astype(np.int64)
        shifts = np.repeat(self._ends[indices] - lengths.cumsum(), lengths)
        return self.ids[shifts + np.arange(len(shifts))], lengths


@dataclass(frozen=True)
class EncodedPairs:
    source: Side
    target: Side
    corpus_sizes: Sequence[int] = ()  # the corpora lie end to end, in this order

    def __len__(self) -> int:
        return len(self.source.lengths)

    def sentences(self, indices: Integers) -> list[IdPair]:
        """These pairs' ids as lists, without EOS."""
        sides = []
        for ids, lengths in (self.source.take(indices), self.target.take(indices)):
            flat = ids.tolist()
            edges = pairwise([0, *lengths.cumsum().tolist()])
            sides.append([flat[start : end - 1] for start, end in edges])
        return list(zip(*sides, strict=True))

    def take(self, indices: Integers) -> "EncodedPairs":
        return EncodedPairs(Side(*self.source.take(indices)), Side(*self.target.take(indices)))

    def reversed(self) -> "EncodedPairs":
        return EncodedPairs(self.target, self.source, self.corpus_sizes)

    @classmethod
    def joined(cls, parts: Sequence["EncodedPairs"]) -> "EncodedPairs":
        """The parts end to end. One part stays on disk, but several are copied into memory."""
        if len(parts) == 1:
            return parts[0]
        source, target = (
            Side(np.concatenate([s.ids for s in sides]), np.concatenate([s.lengths for s in sides]))
            for sides in ([part.source for part in parts], [part.target for part in parts])
        )
        return cls(source, target, [size for part in parts for size in part.corpus_sizes])

    def draws(self, weights: Sequence[float]) -> list[int]:
        """How many pairs each corpus gives to a weighted epoch, which keeps the usual size."""
        total = sum(self.corpus_sizes)
        return [max(int(weight > 0), round(total * weight / sum(weights))) for weight in weights]

    @classmethod
    def open(cls, folder: Path) -> "EncodedPairs":
        summary = read_json(folder / "summary.json")
        sides = []
        for side in _SIDES:
            lengths = np.fromfile(folder / f"{side}.lengths", dtype=np.int16)
            path = folder / f"{side}.ids"
            dtype = summary["dtype"]
            ids = np.memmap(path, dtype, mode="r") if len(lengths) else np.empty(0, dtype)
            sides.append(Side(ids, lengths))
        return cls(sides[0], sides[1], summary["corpus_sizes"])


# Gives the pairs to train on in place of these pairs. The last argument seeds its random choices.
Transform = Callable[[EncodedPairs, Integers, str], EncodedPairs]


def encode_pairs(
    pairs: Sequence[Pair], tokenizer: Tokenizer, max_tokens: int
) -> tuple[EncodedPairs, bytes, list[Pair]]:
    """Returns the pairs that fit as ids, a mask of them, and the pairs that are too long."""
    sources = tokenizer.for_sources.encode(source for source, _ in pairs)
    targets = tokenizer.encode(target for _, target in pairs)
    fits = [max(map(len, sides)) <= max_tokens for sides in zip(sources, targets, strict=True)]
    source, target = (Side.of(list(compress(side, fits))) for side in (sources, targets))
    too_long = [pair for pair, does_fit in zip(pairs, fits, strict=True) if not does_fit]
    return EncodedPairs(source, target), bytes(fits), too_long


def write_id_store(folder: Path, text: TextStore, tokenizer: Tokenizer, max_tokens: int) -> None:
    chunks = chunked(text.training_pairs(), PAIRS_AT_ONCE)
    does_fit = bytearray()
    dtype = "uint16" if len(tokenizer) <= 2**16 else "int32"
    encode = partial(encode_pairs, tokenizer=tokenizer, max_tokens=max_tokens)
    with ExitStack() as stack:
        dropped = stack.enter_context(open_drop_log(folder))
        files = {
            (side, kind): stack.enter_context((folder / f"{side}.{kind}").open("wb"))
            for side in _SIDES
            for kind in ("ids", "lengths")
        }
        for encoded, fits, too_long in parallel_map(encode, chunks):
            does_fit += fits
            dropped.add_pairs(TOO_LONG, too_long)
            for name, side in zip(_SIDES, (encoded.source, encoded.target), strict=True):
                files[name, "ids"].write(side.ids.astype(dtype).tobytes())
                files[name, "lengths"].write(side.lengths.tobytes())
    sizes = kept_sizes(text.summary.corpus_sizes, np.array(does_fit, dtype=bool))
    write_json(folder / "summary.json", {"dtype": dtype, "corpus_sizes": sizes})
