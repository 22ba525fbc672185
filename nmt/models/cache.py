"""The Transformer's cache of keys and values during a search.

A sentence's beams share one cache, and a mask shows each beam only its own earlier tokens. So
reordering the beams changes the mask, and copies no keys or values.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from nmt.models.attention import KeyValues

_GROWTH_STEPS = 8


class BeamMask:
    """Which cached tokens each beam sees. All layers share one mask."""

    visible: Tensor  # (sentences, 1, beams, steps * beams), for the steps within the window

    def __init__(self, first_tokens: Tensor, window: int | None) -> None:
        sentences, beams = first_tokens.shape
        self._itself = torch.eye(beams, dtype=torch.bool, device=first_tokens.device)
        self._oldest = -window * beams if window else 0
        self.visible = self._itself.expand(sentences, 1, -1, -1)

    def reorder(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        """Each beam sees what its parent saw, and the token that it is about to add."""
        visible = self.visible if kept_sentences is None else self.visible[kept_sentences]
        inherited = visible.gather(2, parents[:, None, :, None].expand_as(visible))
        visible = torch.cat([inherited, self._itself.expand(len(parents), 1, -1, -1)], dim=3)
        self.visible = visible[..., self._oldest :]


class BeamCache:
    """One layer's keys and values, for every token that any beam has written."""

    _keys: Tensor  # (sentences, heads, room, d_k)
    _values: Tensor

    def __init__(self, beam_mask: BeamMask) -> None:
        self._beam_mask = beam_mask
        self._end = 0

    def extend(self, keys: Tensor, values: Tensor) -> KeyValues:
        """Add one token for each beam, (sentences, heads, beams, size), and return the cache."""
        beams = keys.size(2)
        visible = self._beam_mask.visible
        earlier = visible.size(3) - beams
        if self._end == 0:
            self._keys = keys[:, :, :0]
            self._values = values[:, :, :0]
        if self._end + beams > self._keys.size(2):
            in_window = slice(self._end - earlier, self._end)
            room = 0, 0, 0, _GROWTH_STEPS * beams
            self._keys = pad(self._keys[:, :, in_window], room)
            self._values = pad(self._values[:, :, in_window], room)
            self._end = earlier
        start = self._end
        self._end = self._end + beams
        self._keys[:, :, start : self._end] = keys
        self._values[:, :, start : self._end] = values
        in_window = slice(start - earlier, self._end)
        return KeyValues(self._keys[:, :, in_window], self._values[:, :, in_window], visible)

    def keep(self, sentences: Tensor) -> None:
        self._keys = self._keys.index_select(0, sentences)
        self._values = self._values.index_select(0, sentences)
