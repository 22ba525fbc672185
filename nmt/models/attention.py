"""Attention (section 3.2 of the paper): Equation 1, its masks, and other ways to score a key.

Queries, keys and values are (sentences, heads, length, size). Scores, masks and weights are
(sentences, heads, queries, keys), or broadcast to that.
"""

import math
from collections import Counter, defaultdict
from contextlib import ExitStack
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import normalize

from nmt.config.architectures import ScoreName
from nmt.data.batch import Packed

Kind = Literal["encoder", "decoder", "cross"]
Matrix = NDArray[np.float32]

_MAX_PAIR_NUMBERS = 2**22


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scale: float) -> Tensor:
    """Equation 1: softmax(QKᵀ / √d_k) V, where `scale` is 1 / √d_k."""
    scores = q @ k.mT * scale
    weights = masked_softmax(scores, mask)
    return weights @ v


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Where the mask is false, the score becomes -∞ and so the weight 0 (section 3.2.3)."""
    return (scores + torch.where(mask, 0.0, -math.inf)).softmax(dim=-1, dtype=torch.float32)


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


class DotProduct(nn.Module):
    """The score q·k, times a constant."""

    def __init__(self, scale: float, formula: str) -> None:
        super().__init__()
        self.scale, self._formula = scale, formula

    def formula(self, head: int) -> str:
        return self._formula

    def transform(self, q: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
        """The two vectors to multiply. A subclass changes them to make another score."""
        return q, k

    def forward(self, q: Tensor, k: Tensor) -> Tensor:
        q, k = self.transform(q, k)
        return q @ k.mT * self.scale


class Cosine(DotProduct):
    """The score β cos(q, k), from the Neural Turing Machine (Graves and others, 2014)."""

    def __init__(self, heads: int, d_k: int) -> None:
        super().__init__(scale=1.0, formula="β cos(q, k)")
        # Each head learns its β. It starts at √d_k, which gives the spread of scaled dot products.
        self.log_sharpness = nn.Parameter(torch.full((heads,), math.log(math.sqrt(d_k))))

    def formula(self, head: int) -> str:
        return f"{self._formula}, β = {self.log_sharpness[head].exp():.2f}"

    def transform(self, q: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
        sharpness = self.log_sharpness.exp()[:, None, None]
        unit_q, unit_k = normalize(q.float(), dim=-1), normalize(k.float(), dim=-1)
        return (sharpness * unit_q).to(q.dtype), unit_k.to(k.dtype)


class Additive(nn.Module):
    """The score wᵀtanh(q + k), a small network for each pair (Bahdanau and others, 2015)."""

    def __init__(self, heads: int, d_k: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(heads * d_k) / math.sqrt(d_k))

    def formula(self, head: int) -> str:
        return "wᵀtanh(q + k)"

    def forward(self, q: Tensor, k: Tensor) -> Tensor:
        if torch.compiler.is_compiling():  # the number of parts would be fixed in the graph
            return self._scores(q, k)
        # A few queries at a time, because all the pairs of a long batch would take gigabytes.
        parts = q.split(max(1, _MAX_PAIR_NUMBERS // k.numel()), dim=2)
        return torch.cat([self._scores(part, k) for part in parts], dim=2)

    def _scores(self, q: Tensor, k: Tensor) -> Tensor:
        pairs = (q[:, :, :, None] + k[:, :, None]).tanh_()  # (sentences, heads, queries, keys, d_k)
        scores = pairs.flatten(2, 3) @ self.weight.view(q.size(1), -1, 1)
        return scores.view(pairs.shape[:-1])


def build_score(name: ScoreName, heads: int, d_k: int) -> DotProduct | Additive:
    match name:
        case "scaled_dot":
            return DotProduct(1 / math.sqrt(d_k), f"q·k / √{d_k}")
        case "dot":
            return DotProduct(1.0, "q·k")
        case "cosine":
            return Cosine(heads, d_k)
        case "additive":
            return Additive(heads, d_k)


class Attention(nn.Module):
    """Attention with any of the scores. Models use `cpu.FastAttention`, which equals it."""

    def __init__(self, kind: Kind, score: ScoreName, heads: int, d_k: int) -> None:
        super().__init__()
        self.kind, self.score = kind, build_score(score, heads, d_k)

    def forward(self, q: Tensor, seen: KeyValues, masking: Masking = NO_MASKING) -> Tensor:
        if isinstance(self.score, Additive):
            return masked_softmax(self.score(q, seen.keys), masking.mask(seen)) @ seen.values
        q, k = self.score.transform(q, seen.keys)
        return attention(q, k, seen.values, masking.mask(seen), self.score.scale)


def pad(x: Tensor, text: Packed) -> Tensor:
    """Packed (tokens, ...) to (sentences, longest, ...), with zeros on padding."""
    if text.slots is not None:
        x = x.new_zeros(text.is_token.numel(), *x.shape[1:]).index_copy_(0, text.slots, x)
    return x.view(*text.is_token.shape, *x.shape[1:])


def unpad(x: Tensor, text: Packed) -> Tensor:
    """Padded (sentences, longest, ...) to (tokens, ...)."""
    x = x.flatten(0, 1)
    return x if text.slots is None else x.index_select(0, text.slots)


class Head(NamedTuple):
    """The steps from one head's q·k to its weights. Each matrix is (queries, keys)."""

    kind: Kind
    layer: int  # from 1
    number: int  # from 1
    formula: str  # of the score
    products: Matrix | None  # q·k; the additive score has none
    scores: Matrix  # -inf where a key is masked
    weights: Matrix


def record_attention(model: nn.Module, *pair: Packed) -> tuple[Tensor, list[Head]]:
    """Run one pair with a hook on each `Attention`. Returns the model's output, and every head."""
    calls: dict[Attention, list[Tensor]] = defaultdict(list)

    def hook(layer: Attention, arguments: tuple[Any, ...], _: Tensor) -> Tensor:
        q, seen, *given = arguments
        masking = given[0] if given else NO_MASKING
        scores, mask = layer.score(q, seen.keys), masking.mask(seen)
        weights = masked_softmax(scores, mask)
        steps = [q @ seen.keys.mT, scores.where(mask, -torch.inf), weights]
        calls[layer].append(torch.stack([step[0].float() for step in steps], dim=1))
        return weights @ seen.values  # so the output comes from exactly the recorded weights

    with ExitStack() as hooks:
        for module in model.modules():
            if isinstance(module, Attention):
                hooks.enter_context(module.register_forward_hook(hook))
        hidden = model(*pair)

    heads, depths = [], Counter[Kind]()
    for layer, recorded in calls.items():
        depths[layer.kind] += 1
        # A recurrent decoder calls its attention once for each query.
        for n, (products, *rest) in enumerate(torch.cat(recorded, dim=2).numpy(force=True)):
            formula = layer.score.formula(n)
            products = products if isinstance(layer.score, DotProduct) else None
            heads.append(Head(layer.kind, depths[layer.kind], n + 1, formula, products, *rest))
    return hidden, heads
