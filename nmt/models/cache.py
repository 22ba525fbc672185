"""The keys and values that attention looks at, and their cache during a search."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

_GROWTH_STEPS = 8


class Memory(NamedTuple):
    keys: Tensor  # (sentences, heads, length, d_k)
    values: Tensor  # (sentences, heads, length, d_v)
    visible: Tensor  # (sentences, 1, 1 or queries, length) false where a query may not look

    def contiguous(self) -> "Memory":
        return Memory(*(tensor.contiguous() for tensor in self))

    def select(self, sentences: Tensor) -> "Memory":
        return Memory(*(tensor.index_select(0, sentences) for tensor in self))


class Ancestry:
    """Which cached tokens each beam sees: its own ancestors. All layers share it."""

    visible: Tensor  # (sentences, 1, beams, steps * beams)

    def __init__(self, sentences: int, beams: int, device: torch.device) -> None:
        self._itself = torch.eye(beams, dtype=torch.bool, device=device)
        self.visible = self._itself.expand(sentences, 1, -1, -1)

    def branch(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        """Each beam sees what its parent saw, and the token that it is about to add."""
        visible = self.visible if kept_sentences is None else self.visible[kept_sentences]
        inherited = visible.gather(2, parents[:, None, :, None].expand_as(visible))
        self.visible = torch.cat([inherited, self._itself.expand(len(parents), 1, -1, -1)], dim=3)


class BeamCache:
    """One layer's keys and values of every token that any beam of a sentence has written.

    When beams change places only the ancestry moves, and these stay where they are.
    """

    _keys: Tensor  # (sentences, heads, room, d_k)
    _values: Tensor

    def __init__(self, ancestry: Ancestry) -> None:
        self._ancestry = ancestry

    def extend(self, keys: Tensor, values: Tensor) -> Memory:
        """Add one token for each beam, (sentences, heads, beams, size), and return them all."""
        beams, visible = keys.size(2), self._ancestry.visible
        start, end = visible.size(3) - beams, visible.size(3)
        if start == 0:
            self._keys, self._values = keys[:, :, :0], values[:, :, :0]
        if end > self._keys.size(2):
            more_room = (0, 0, 0, _GROWTH_STEPS * beams)
            self._keys, self._values = pad(self._keys, more_room), pad(self._values, more_room)
        self._keys[:, :, start:end], self._values[:, :, start:end] = keys, values
        return Memory(self._keys[:, :, :end], self._values[:, :, :end], visible)

    def keep(self, sentences: Tensor) -> None:
        self._keys = self._keys.index_select(0, sentences)
        self._values = self._values.index_select(0, sentences)
