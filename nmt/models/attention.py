"""Scaled dot-product attention and its multi-head forms (section 3.2 of the paper)."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from nmt.batch import Packed
from nmt.config.settings import TransformerSettings
from nmt.models.cache import BeamCache, Memory
from nmt.models.linear import Linear
from nmt.models.positions import rotate

# On a CPU, the equation as written beats torch's fused kernel while a head's QKᵀ is this small.
_FEW_MULTIPLICATIONS = 24 * 24 * 32


def attention_weights(q: Tensor, k: Tensor, visible: Tensor | None, causal: bool) -> Tensor:
    """softmax(QKᵀ / √d_k), as (sentences, heads, queries, keys)."""
    # If the keys need a copy to be one stack of matrices, it is quicker before the transpose.
    keys = k.flatten(0, 1).view(k.shape)
    scores = q @ keys.mT / math.sqrt(q.size(-1))
    if causal:
        visible = torch.ones(scores.shape[-2:], dtype=torch.bool, device=q.device).tril()
    if visible is not None:
        scores = scores + torch.where(visible, 0.0, -math.inf)
    return scores.softmax(dim=-1, dtype=torch.float32)


def attend(q: Tensor, memory: Memory, causal: bool = False) -> Tensor:
    """Equation 1. The queries and the result are (sentences, heads, queries, size).

    `causal` hides later tokens from each query. Padding is on the right, so that hides it too.
    """
    k, v, visible = memory.keys, memory.values, None if causal else memory.visible
    if q.is_cpu and q.size(2) * k.size(2) * k.size(3) <= _FEW_MULTIPLICATIONS:
        return attention_weights(q, k, visible, causal) @ v
    return scaled_dot_product_attention(q, k, v, visible, is_causal=causal)


def split_heads(x: Tensor, text: Packed, heads: int, rotation: Tensor | None = None) -> Tensor:
    """(tokens, heads * size) to the padded (sentences, heads, longest, size)."""
    x = x.view(x.size(0), heads, -1)
    return text.pad(x if rotation is None else rotate(x, rotation)).transpose(1, 2)


def join_heads(x: Tensor, text: Packed) -> Tensor:
    return text.unpad(x.transpose(1, 2)).flatten(1)


class SelfAttention(nn.Module):
    """Multi-head attention of a sentence to itself. One product gives Q, K and V for all heads."""

    def __init__(self, shape: TransformerSettings, causal: bool) -> None:
        super().__init__()
        self.heads = shape.heads
        self.causal = causal
        self.widths = [2 * shape.heads * shape.key_size, shape.heads * shape.value_size]
        self.query_key_value = Linear(shape.d_model, sum(self.widths))
        self.output = Linear(self.widths[1], shape.d_model)

    def forward(
        self, x: Tensor, text: Packed, rotation: Tensor | None, cache: BeamCache | None = None
    ) -> Tensor:
        q_and_k, v = self.query_key_value(x).split(self.widths, dim=-1)
        q, k = split_heads(q_and_k, text, 2 * self.heads, rotation).chunk(2, dim=1)
        v = split_heads(v, text, self.heads)
        if cache is None:
            mixed = attend(q, Memory(k, v, text.is_token[:, None, None]), self.causal)
        else:
            mixed = attend(q, cache.extend(k, v))
        return self.output(join_heads(mixed, text))


class CrossAttention(nn.Module):
    """Multi-head attention of the target to the encoded source."""

    def __init__(self, shape: TransformerSettings) -> None:
        super().__init__()
        self.heads = shape.heads
        self.widths = [shape.heads * shape.key_size, shape.heads * shape.value_size]
        self.query = Linear(shape.d_model, self.widths[0])
        self.key_value = Linear(shape.d_model, sum(self.widths))
        self.output = Linear(self.widths[1], shape.d_model)

    def remember(self, encoded: Tensor, source: Packed) -> Memory:
        """The source's keys and values, which all steps and beams of a search share."""
        parts = self.key_value(encoded).split(self.widths, dim=-1)
        keys, values = (split_heads(part, source, self.heads) for part in parts)
        return Memory(keys, values, source.is_token[:, None, None])

    def forward(self, x: Tensor, text: Packed, memory: Memory) -> Tensor:
        q = split_heads(self.query(x), text, self.heads)
        return self.output(join_heads(attend(q, memory), text))
