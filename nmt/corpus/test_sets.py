"""One direction's test sets: their names, and their pairs end to end."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from pathlib import PurePath
from typing import Self

from nmt.corpus.finding import BUNDLED, Corpus
from nmt.corpus.overlap import columns_of
from nmt.corpus.pair_files import with_warnings
from nmt.corpus.pairs import Pair
from nmt.system.errors import UserError
from nmt.text.tokenizer import normalise


@dataclass(frozen=True)
class TestText:
    pairs: Sequence[Pair]
    sizes: Mapping[str, int] = field(default_factory=dict)  # of the sets that the user has named
    held_out: bool = False
    inherited: bool = False  # whether it is a parent's or a teacher's

    @classmethod
    def read(cls, corpora: Mapping[str, Corpus]) -> Self:
        """The corpora come by their names."""
        sets = {
            name: scored_pairs(with_warnings(str(corpus), corpus.pairs), [corpus])
            for name, corpus in corpora.items()
        }
        pairs = [pair for of_set in sets.values() for pair in of_set]
        return cls(pairs, {name: len(of_set) for name, of_set in sets.items()})

    @cached_property
    def columns(self) -> list[list[str]]:
        """The sources, and each set of references. A blank stands for one that a set lacks."""
        parts = [lines for _, lines in places_of(self.sizes)] or [slice(None)]
        rows = [row for lines in parts for row in zip(*columns_of(self.pairs[lines]), strict=True)]
        return list(map(list, zip_longest(*rows, fillvalue="")))


def places_of(sizes: Mapping[str, int]) -> Iterator[tuple[str, slice]]:
    """Each set's lines."""
    start = 0
    for name, size in sizes.items():
        yield name, slice(start, start + size)
        start += size


def scored_pairs(read: Iterable[Pair], corpora: Sequence[Corpus]) -> list[Pair]:
    """A set that is scored is neither cleaned nor normalised, but each text must fit on a line."""
    pairs = [(source.replace("\n", " "), target.replace("\n", " ")) for source, target in read]
    if corpora and not any(all(map(normalise, pair)) for pair in pairs):
        raise UserError(f"there are no sentence pairs in {corpora[0]}.")
    return pairs


def set_names(paths: Sequence[str]) -> dict[str, str]:
    """Each path's last part, with as many of its folders as tell it from the others."""
    if repeated := [path for n, path in enumerate(paths) if path in paths[:n]]:
        raise UserError(f"the test set {repeated[0]} is given twice.")
    parts = {path: PurePath(path.removeprefix(BUNDLED)).parts for path in paths}

    def name(path: str, depth: int) -> str:
        return "-".join(part for part in parts[path][-depth:] if part.strip("/\\."))

    names = {}
    for number, path in enumerate(paths, 1):
        others = [other for other in paths if other != path]
        for depth in range(1, len(parts[path]) + 1):
            # Some file systems ignore letter case, and a set's files bear its name.
            taken = {name(other, depth).casefold() for other in others}
            if name(path, depth) and name(path, depth).casefold() not in taken:
                names[path] = name(path, depth)
                break
        if path not in names or list(names.values()).count(names[path]) > 1:
            names[path] = f"{name(path, 1)}-{number}"
    return names
