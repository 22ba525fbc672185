"""Attention (section 3.2 of the paper): Equation 1 and its masks.

Queries, keys and values are (sentences, heads, length, size). Scores, masks and weights are
(sentences, heads, queries, keys), or broadcast to that.
"""

import math
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from nmt.models.scores import DotProduct

Kind = Literal["encoder", "decoder", "cross"]


def attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scale: float, dropout: nn.Module
) -> Tensor:
    """Equation 1: softmax(QKᵀ / √d_k) V, where `scale` is 1 / √d_k."""
    scores = q @ k.mT * scale
    weights = masked_softmax(scores, mask)
    return dropout(weights) @ v


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Where the mask is false, the score becomes -∞ and so the weight 0 (section 3.2.3)."""
    return (scores + as_addend(mask)).softmax(dim=-1, dtype=torch.float32)


def as_addend(mask: Tensor) -> Tensor:
    """As in torch, a mask of numbers is added to the scores as it is."""
    return mask if mask.is_floating_point() else torch.where(mask, 0.0, -math.inf)


class KeyValues(NamedTuple):
    """What the queries attend to."""

    keys: Tensor
    values: Tensor
    mask: Tensor  # false where no query may look, such as on padding

    def select(self, sentences: Tensor) -> "KeyValues":
        return KeyValues(*(tensor.index_select(0, sentences) for tensor in self))


class Masking(NamedTuple):
    """Which tokens of its own sentence a token may see."""

    causal: bool = False  # no later ones
    window: int | None = None  # only those that are fewer than this many places away

    def mask(self, seen: KeyValues) -> Tensor:
        """The mask of `seen`, with these limits added."""
        if self == NO_MASKING:
            return seen.mask
        places = torch.arange(seen.keys.size(2), device=seen.keys.device)
        ahead = places - places[:, None]
        # Padding is on the right, so a causal mask hides it too.
        return self.allows(ahead) if self.causal else self.without_padding(ahead, seen.mask)

    def allows(self, ahead: Tensor) -> Tensor:
        """Whether a query sees a key that lies this many places after it."""
        near = ahead.abs() < self.window if self.window else torch.ones_like(ahead).bool()
        return near & (ahead <= 0) if self.causal else near

    def without_padding(self, ahead: Tensor, is_token: Tensor) -> Tensor:
        # A padding query still sees itself, because a softmax over no keys gives NaN.
        return self.allows(ahead) & is_token | (ahead == 0)


NO_MASKING = Masking()


class Attention(nn.Module):
    """Attention with any score. Models use `cpu.FastAttention`, which is checked against this."""

    def __init__(self, kind: Kind, score: nn.Module, dropout: nn.Module) -> None:
        super().__init__()
        self.kind = kind
        self.score = score
        self.dropout = dropout

    def forward(self, q: Tensor, seen: KeyValues, masking: Masking = NO_MASKING) -> Tensor:
        mask = self.mask(q, seen, masking)
        if isinstance(self.score, DotProduct):
            q, k = self.score.transform(q, seen.keys)
            return attention(q, k, seen.values, mask, self.score.scale, self.dropout)
        return self.dropout(masked_softmax(self.score(q, seen.keys), mask)) @ seen.values

    def mask(self, q: Tensor, seen: KeyValues, masking: Masking) -> Tensor:
        """Relative positions add their bias here."""
        return masking.mask(seen)
