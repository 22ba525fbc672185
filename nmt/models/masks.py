"""Which keys a query may see: no padding, no later token in a decoder, none beyond a window."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from nmt.models.cache import Memory

_MIN_BLOCK = 16


class Reach(NamedTuple):
    """How far a token sees in its own sentence."""

    causal: bool = False
    window: int | None = None  # it sees the tokens that are fewer than this many places away

    def allows(self, ahead: Tensor) -> Tensor:
        """Whether a query sees a key that lies this many places after it."""
        near = (
            ahead.abs() < self.window if self.window else torch.ones_like(ahead, dtype=torch.bool)
        )
        return near & (ahead <= 0) if self.causal else near


EVERYWHERE = Reach()


def visible_keys(memory: Memory, reach: Reach) -> Tensor:
    """The whole mask, which broadcasts to (sentences, heads, queries, keys)."""
    if reach == EVERYWHERE:
        return memory.visible
    places = torch.arange(memory.keys.size(2), device=memory.keys.device)
    ahead = places - places[:, None]
    # Padding is on the right, so a causal mask hides it too.
    return reach.allows(ahead) if reach.causal else _within(reach, ahead, memory.visible)


def _within(reach: Reach, ahead: Tensor, is_token: Tensor) -> Tensor:
    """Padding sees itself, since a softmax over no key is not a number."""
    return reach.allows(ahead) & is_token | (ahead == 0)


class Blocks:
    """Cuts sentences into blocks of queries, each with just the keys that its windows cover.

    The blocks then pass as short sentences, so the work grows with length × window.
    """

    def __init__(self, reach: Reach, length: int) -> None:
        assert reach.window
        self.reach, self.length = reach, length
        self.queries = max(reach.window, _MIN_BLOCK)
        self.before = reach.window - 1
        self.after = 0 if reach.causal else self.before
        self.keys = self.before + self.queries + self.after
        self.save_work = length > 2 * self.keys  # they cost a copy

    def cut(self, q: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        k, v, is_token = (
            self._stacked(each, self.before, self.after)
            for each in (memory.keys, memory.values, memory.visible.mT)
        )
        places = torch.arange(self.keys, device=q.device) - self.before
        ahead = places - torch.arange(self.queries, device=q.device)[:, None]
        return self._stacked(q, 0, 0), Memory(k, v, _within(self.reach, ahead, is_token.mT))

    def join(self, x: Tensor, sentences: int) -> Tensor:
        """(sentences * blocks, heads, queries, size) to (sentences, heads, length, size)."""
        return x.unflatten(0, (sentences, -1)).transpose(1, 2).flatten(2, 3)[:, :, : self.length]

    def _stacked(self, x: Tensor, before: int, after: int) -> Tensor:
        """The reverse of `join`, with so many neighbours added at each end of a block."""
        x = pad(x, (0, 0, before, after + -self.length % self.queries))
        blocks = x.unfold(2, before + self.queries + after, self.queries)
        return blocks.permute(0, 2, 1, 4, 3).contiguous().flatten(0, 1)
