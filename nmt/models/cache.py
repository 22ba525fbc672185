"""The keys and values that attention looks at, and their cache during a search."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

_GROWTH_STEPS = 8


@dataclass(frozen=True)
class Memory:
    keys: Tensor  # (sentences, length, heads, d_k)
    values: Tensor  # (sentences, length, heads, d_v)
    visible: Tensor  # (sentences, 1 or queries, length) false where a query may not look

    def select(self, sentences: Tensor) -> "Memory":
        return Memory(*(tensor.index_select(0, sentences) for tensor in vars(self).values()))


class BeamCache:
    """The keys and values of every token that any beam of a sentence has written.

    Each beam sees only its own ancestors. So when beams change places, only that mask moves,
    and the keys and values stay where they are.
    """

    _keys: Tensor  # (sentences, heads, room, d_k), filled as far as `_visible` is long
    _values: Tensor
    _visible: Tensor  # (sentences, beams, steps * beams)

    def __init__(self) -> None:
        self._filled = 0

    def extend(self, keys: Tensor, values: Tensor) -> Memory:
        """Add one token for each beam, (sentences, beams, heads, size), and return them all."""
        sentences, beams = keys.shape[:2]
        keys, values = keys.transpose(1, 2), values.transpose(1, 2)
        itself = torch.eye(beams, dtype=torch.bool, device=keys.device).expand(sentences, -1, -1)
        start, end = self._filled, self._filled + beams
        if start == 0:
            self._keys, self._values, self._visible = keys[:, :, :0], values[:, :, :0], itself
        else:
            self._visible = torch.cat([self._visible, itself], dim=2)
        if end > self._keys.size(2):
            more_room = (0, 0, 0, _GROWTH_STEPS * beams)
            self._keys, self._values = pad(self._keys, more_room), pad(self._values, more_room)
        self._keys[:, :, start:end], self._values[:, :, start:end] = keys, values
        self._filled = end
        keys, values = self._keys[:, :, :end], self._values[:, :, :end]
        return Memory(keys.transpose(1, 2), values.transpose(1, 2), self._visible)

    def reorder(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        if kept_sentences is not None:
            self._keys = self._keys.index_select(0, kept_sentences)
            self._values = self._values.index_select(0, kept_sentences)
            self._visible = self._visible.index_select(0, kept_sentences)
        self._visible = self._visible.take_along_dim(parents[:, :, None], dim=1)
