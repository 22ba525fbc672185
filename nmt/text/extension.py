"""Extending a parent's vocabulary for fine-tuning. New pieces go at the end, so no id changes."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import regex

from nmt.text.sentencepiece_model import parsed, serialised
from nmt.text.spans import without_addresses
from nmt.text.tokenizer import UNK, Tokenizer

Parts = tuple[str, str]

_LEAST_USES = 10  # of a merge, which also keeps a rare word out of a model that may be shared
_MOST_IN_KNOWN_TEXT = 0.1  # of a merge's uses, or it would split a known language in a new way
_WORD_PART = regex.compile(r"▁?[\p{L}\p{M}]*")
_LONGEST_PIECE = 16


def with_characters(
    tokenizer: Tokenizer, sources: Iterable[str], targets: Iterable[str]
) -> Tokenizer:
    """With a piece for each of these characters that its side lacks."""
    sides = (tokenizer.for_sources, sources), (tokenizer, targets)
    lacking = [
        {c: -math.inf for c in sorted(text) if side.lacks(f"a{c}a") and side.lacks(c)}
        for side, text in sides
    ]
    return _with_pieces(tokenizer, *lacking)


def with_merges(
    tokenizer: Tokenizer, new: Sequence[list[str]], known: Sequence[list[str]], most: int
) -> Tokenizer:
    """With pieces for the `new` sentences. Like `known`, that has the sources and the targets."""
    if tokenizer.for_sources is tokenizer:
        joint = _merges(tokenizer, [*new[0], *new[1]], [*known[0], *known[1]], most)
        return _with_pieces(tokenizer, joint, joint)
    sides = zip((tokenizer.for_sources, tokenizer), new, known, strict=True)
    return _with_pieces(tokenizer, *(_merges(*side, most) for side in sides))


def with_control_pieces(tokenizer: Tokenizer, pieces: Iterable[str]) -> Tokenizer:
    return _with_pieces(tokenizer, {}, {}, control=list(pieces))


def _merges(tokenizer: Tokenizer, new: list[str], known: list[str], most: int) -> dict[str, float]:
    """BPE, going on from the tokenizer's own splits. It gives each new piece's log-probability."""
    words = _Words(tokenizer, new)
    others = _Words(tokenizer, known)
    total = sum(
        len(pieces) * count for pieces, count in zip(words.pieces, words.counts, strict=True)
    )
    queue = [(-uses, pair) for pair, uses in words.uses.items()]
    heapq.heapify(queue)
    learnt = dict[str, float]()
    while queue and len(learnt) < most:
        negative, pair = heapq.heappop(queue)
        uses = words.uses[pair]
        if uses != -negative or others.uses[pair] > _MOST_IN_KNOWN_TEXT * uses:
            continue
        if uses < _LEAST_USES:
            break
        learnt.setdefault("".join(pair), math.log(uses / total))
        others.merge(pair)
        for changed in words.merge(pair):
            heapq.heappush(queue, (-words.uses[changed], changed))
    return learnt


class _Words:
    """A text's words in pieces, and how often two pieces stand side by side."""

    def __init__(self, tokenizer: Tokenizer, sentences: list[str]) -> None:
        words = Counter(word for text in sentences for word in without_addresses(text).split())
        self.pieces = list(map(tokenizer.pieces_of, tokenizer.encode(words)))
        self.counts = list(words.values())
        self.uses = Counter[Parts]()
        self._places = defaultdict[Parts, set[int]](set)
        for place in range(len(words)):
            self._count(place, 1)

    def merge(self, pair: Parts) -> set[Parts]:
        """Returns the pairs whose counts may have changed."""
        changed = set[Parts]()
        for place in self._places.pop(pair, ()):
            changed.update(self._count(place, -1))
            self.pieces[place] = list(_merged(self.pieces[place], pair))
            changed.update(self._count(place, 1))
        return changed

    def _count(self, place: int, sign: int) -> list[Parts]:
        pairs = [pair for pair in pairwise(self.pieces[place]) if _may_merge("".join(pair))]
        for pair in pairs:
            self.uses[pair] += sign * self.counts[place]
            if sign > 0:
                self._places[pair].add(place)
        return pairs


def _may_merge(piece: str) -> bool:
    return len(piece) <= _LONGEST_PIECE and _WORD_PART.fullmatch(piece) is not None


def _merged(pieces: list[str], pair: Parts) -> Iterator[str]:
    place = 0
    while place < len(pieces):
        length = 1 + (tuple(pieces[place : place + 2]) == pair)
        yield "".join(pieces[place : place + length])
        place += length


def _with_pieces(
    tokenizer: Tokenizer,
    of_sources: Mapping[str, float],
    of_targets: Mapping[str, float],
    *,
    control: Sequence[str] = (),
) -> Tokenizer:
    """Each side's new pieces come with their log-probabilities, in the order of their merging."""
    every = list(dict.fromkeys([*of_sources, *of_targets, *control]))
    if not every:
        return tokenizer
    imported = tokenizer.imported
    if imported and imported.source_model:
        for_sources = _extended(tokenizer.for_sources, every, of_sources, control)
        imported = imported.model_copy(update={"source_model": serialised(for_sources, None)})
    else:
        of_targets = {**of_sources, **of_targets}
    return Tokenizer(serialised(_extended(tokenizer, every, of_targets, control), imported))


def _extended(
    tokenizer: Tokenizer, every: list[str], used: Mapping[str, float], control: Sequence[str]
) -> object:
    """A model with every piece, which splits text only into those that are `used`."""
    model = parsed(tokenizer.model)
    kinds = model.SentencePiece
    least = min(piece.score for piece in model.pieces if piece.type == kinds.NORMAL)
    is_bpe = model.trainer_spec.model_type == model.trainer_spec.BPE
    for rank, (text, token) in enumerate(zip(every, tokenizer.ids_of(every), strict=True), 1):
        if token == UNK:
            piece = model.pieces.add(piece=text, type=kinds.UNUSED, score=-1e9)
        else:
            piece = model.pieces[token]
        if text in control:
            piece.type = kinds.CONTROL
        elif text in used and _is_normalised_away(text, tokenizer):
            piece.MergeFrom(kinds(type=kinds.USER_DEFINED, score=0))  # such a piece is left alone
        elif text in used and piece.type == kinds.UNUSED:
            # BPE first makes the merge with the higher score. Unigram takes the likeliest split.
            piece.MergeFrom(
                kinds(type=kinds.NORMAL, score=least - rank if is_bpe else max(used[text], least))
            )
    return model


def _is_normalised_away(text: str, tokenizer: Tokenizer) -> bool:
    return len(text) == 1 and text not in tokenizer.normalised(f"a{text}")
