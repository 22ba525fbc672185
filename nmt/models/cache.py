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

    visible: Tensor  # (sentences, 1, beams, steps * beams), for the steps within the window

    def __init__(self, first_tokens: Tensor, window: int | None) -> None:
        sentences, beams = first_tokens.shape
        self._itself = torch.eye(beams, dtype=torch.bool, device=first_tokens.device)
        self._oldest = -window * beams if window else 0
        self.visible = self._itself.expand(sentences, 1, -1, -1)

    def branch(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        """Each beam sees what its parent saw, and the token that it is about to add."""
        visible = self.visible if kept_sentences is None else self.visible[kept_sentences]
        inherited = visible.gather(2, parents[:, None, :, None].expand_as(visible))
        visible = torch.cat([inherited, self._itself.expand(len(parents), 1, -1, -1)], dim=3)
        self.visible = visible[..., self._oldest :]


class BeamCache:
    """One layer's keys and values of every token that any beam of a sentence has written.

    When beams change places only the ancestry moves, and these stay where they are.
    """

    _keys: Tensor  # (sentences, heads, room, d_k)
    _values: Tensor

    def __init__(self, ancestry: Ancestry) -> None:
        self._ancestry = ancestry
        self._end = 0

    def extend(self, keys: Tensor, values: Tensor) -> Memory:
        """Add one token for each beam, (sentences, heads, beams, size), and return all in sight."""
        beams, visible = keys.size(2), self._ancestry.visible
        earlier = visible.size(3) - beams
        if self._end == 0:
            self._keys, self._values = keys[:, :, :0], values[:, :, :0]
        if self._end + beams > self._keys.size(2):
            in_sight, room = slice(self._end - earlier, self._end), (0, 0, 0, _GROWTH_STEPS * beams)
            self._keys = pad(self._keys[:, :, in_sight], room)
            self._values = pad(self._values[:, :, in_sight], room)
            self._end = earlier
        start, self._end = self._end, self._end + beams
        self._keys[:, :, start : self._end], self._values[:, :, start : self._end] = keys, values
        in_sight = slice(start - earlier, self._end)
        return Memory(self._keys[:, :, in_sight], self._values[:, :, in_sight], visible)

    def keep(self, sentences: Tensor) -> None:
        self._keys = self._keys.index_select(0, sentences)
        self._values = self._values.index_select(0, sentences)
