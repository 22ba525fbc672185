"""Attention and its multi-head forms (section 3.2 of the paper)."""

import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from nmt.batch import Packed
from nmt.config.architectures import TransformerSettings
from nmt.models.cache import BeamCache, Memory
from nmt.models.linear import Linear
from nmt.models.masks import EVERYWHERE, Blocks, Reach, visible_keys
from nmt.models.positions import rotate
from nmt.models.scores import Additive, Score, build_score

Kind = Literal["encoder", "decoder", "cross"]

# On a CPU, the equation as written beats torch's fused kernel while a head's QKᵀ is this small.
_FEW_MULTIPLICATIONS = 24 * 24 * 32


def attention_weights(scores: Tensor, visible: Tensor) -> Tensor:
    """Each query's share for each key, (sentences, heads, queries, keys)."""
    return (scores + torch.where(visible, 0.0, -math.inf)).softmax(dim=-1, dtype=torch.float32)


def attend(q: Tensor, memory: Memory, score: Score, reach: Reach) -> Tensor:
    """Equation 1. The queries and the result are (sentences, heads, queries, size)."""
    k, v = memory.keys, memory.values
    if q.is_cpu and torch.is_autocast_enabled("cpu"):  # here half precision is slower than fp32
        with torch.autocast("cpu", enabled=False):
            return attend(q.float(), Memory(k.float(), v.float(), memory.visible), score, reach)
    if reach.window and (blocks := Blocks(reach, q.size(2))).save_work:
        return blocks.join(attend(*blocks.cut(q, memory), score, EVERYWHERE), q.size(0))
    is_small = q.is_cpu and q.size(2) * k.size(2) * k.size(3) <= _FEW_MULTIPLICATIONS
    if is_small or isinstance(score, Additive):
        return attention_weights(score(q, k), visible_keys(memory, reach)) @ v
    q, k = score.transform(q, k)
    if reach == Reach(causal=True):  # the fastest kernels take no other mask
        return scaled_dot_product_attention(q, k, v, is_causal=True, scale=score.scale)
    return scaled_dot_product_attention(q, k, v, visible_keys(memory, reach), scale=score.scale)


class Attention(nn.Module):
    """`attend`, as a module. Every model attends through one, so that it can be watched."""

    def __init__(self, kind: Kind, score: Score) -> None:
        super().__init__()
        self.kind, self.score = kind, score

    def forward(self, q: Tensor, memory: Memory, reach: Reach = EVERYWHERE) -> Tensor:
        return attend(q, memory, self.score, reach)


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
        self.reach = Reach(causal, shape.window)
        score = build_score(shape.attention, shape.heads, shape.key_size)
        self.attend = Attention("decoder" if causal else "encoder", score)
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
            mixed = self.attend(q, Memory(k, v, text.is_token[:, None, None]), self.reach)
        else:
            mixed = self.attend(q, cache.extend(k, v))
        return self.output(join_heads(mixed, text))


class CrossAttention(nn.Module):
    """Multi-head attention of the target to the encoded source."""

    def __init__(self, shape: TransformerSettings) -> None:
        super().__init__()
        self.heads = shape.heads
        self.attend = Attention("cross", build_score(shape.attention, shape.heads, shape.key_size))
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
        return self.output(join_heads(self.attend(q, memory), text))
