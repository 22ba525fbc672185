"""Scaled dot-product attention and its multi-head forms (section 3.2 of the paper)."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from nmt.batch import Packed
from nmt.config.settings import TransformerSettings
from nmt.models.cache import BeamCache, Memory
from nmt.models.positions import rotate

# On a CPU, the equation as written beats torch's fused kernel while a head's keys are this few.
_SMALL_HEAD_NUMBERS = 768


def attention_weights(q: Tensor, k: Tensor, visible: Tensor | None, causal: bool) -> Tensor:
    """softmax(QKᵀ / √d_k), as (sentences, heads, queries, keys)."""
    scores = q @ k.contiguous().transpose(-2, -1) / math.sqrt(q.size(-1))
    if causal:
        visible = torch.ones(scores.shape[-2:], dtype=torch.bool, device=q.device).tril()
    if visible is not None:
        scores = scores + torch.where(visible, 0.0, -math.inf)
    return scores.softmax(dim=-1, dtype=torch.float32)


def attend(q: Tensor, memory: Memory, causal: bool = False) -> Tensor:
    """Equation 1. The queries and the result are (sentences, queries, heads, size).

    `causal` hides later tokens from each query. Padding is on the right, so that hides it too.
    """
    q, k, v = (tensor.transpose(1, 2) for tensor in (q, memory.keys, memory.values))
    visible = None if causal else memory.visible[:, None]  # the same for every head
    if q.device.type == "cpu" and k.shape[-2:].numel() <= _SMALL_HEAD_NUMBERS:
        mixed = attention_weights(q, k, visible, causal) @ v
    else:
        mixed = scaled_dot_product_attention(q, k, v, visible, is_causal=causal)
    return mixed.transpose(1, 2)


def split_heads(x: Tensor, heads: int) -> Tensor:
    return x.unflatten(-1, (heads, -1))


class SelfAttention(nn.Module):
    """Multi-head attention of a sentence to itself. One product gives Q, K and V for all heads."""

    def __init__(self, shape: TransformerSettings, causal: bool) -> None:
        super().__init__()
        self.heads = shape.heads
        self.causal = causal
        self.widths = [shape.heads * shape.key_size] * 2 + [shape.heads * shape.value_size]
        self.query_key_value = nn.Linear(shape.d_model, sum(self.widths))
        self.output = nn.Linear(self.widths[2], shape.d_model)

    def forward(
        self, x: Tensor, text: Packed, rotation: Tensor | None, cache: BeamCache | None = None
    ) -> Tensor:
        parts = self.query_key_value(x).split(self.widths, dim=-1)
        q, k, v = (split_heads(part, self.heads) for part in parts)  # (tokens, heads, size)
        if rotation is not None:
            q, k = rotate(q, rotation), rotate(k, rotation)
        q, k, v = text.pad(q), text.pad(k), text.pad(v)  # (sentences, longest, heads, size)
        if cache is None:
            mixed = attend(q, Memory(k, v, text.is_token[:, None]), self.causal)
        else:
            mixed = attend(q, cache.extend(k, v))
        return self.output(text.unpad(mixed).flatten(1))


class CrossAttention(nn.Module):
    """Multi-head attention of the target to the encoded source."""

    def __init__(self, shape: TransformerSettings) -> None:
        super().__init__()
        self.heads = shape.heads
        self.widths = [shape.heads * shape.key_size, shape.heads * shape.value_size]
        self.query = nn.Linear(shape.d_model, self.widths[0])
        self.key_value = nn.Linear(shape.d_model, sum(self.widths))
        self.output = nn.Linear(self.widths[1], shape.d_model)

    def remember(self, encoded: Tensor, source: Packed) -> Memory:
        """The source's keys and values, which all steps and beams of a search share."""
        parts = source.pad(self.key_value(encoded)).split(self.widths, dim=-1)
        keys, values = (split_heads(part, self.heads) for part in parts)
        return Memory(keys, values, source.is_token[:, None])

    def forward(self, x: Tensor, text: Packed, memory: Memory) -> Tensor:
        q = text.pad(split_heads(self.query(x), self.heads))
        return self.output(text.unpad(attend(q, memory)).flatten(1))
