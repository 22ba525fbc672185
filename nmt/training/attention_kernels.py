"""Triton kernels for attention in which each query sees one span of the keys.

They follow FlashAttention (Dao and others, 2022), and never store the weights. A program takes a
block of neighbouring tokens, whichever sentences they are in. Torch's kernels give each sentence a
block of its own, which a short sentence leaves mostly empty.

Tensors are (tokens, heads, size). A row of `spans` starts with the first token that is seen, and
the one after the last. A query also sees no more than `before` keys before its own place, and
`after` keys after it. Scores are scaled for base 2, which is what the card computes in.
A kernel gets a tensor as its address and two strides.
"""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

# The tokens of a program, and how many of the other side it takes at a time.
_FORWARD = {"BLOCK": 64, "STEP": 32, "num_warps": 4, "num_stages": 2}
_QUERY_GRADIENT = {"BLOCK": 64, "STEP": 32, "num_warps": 4, "num_stages": 2}
_KEY_GRADIENT = {"BLOCK": 64, "STEP": 32, "num_warps": 4, "num_stages": 2}
_LOG2_E = tl.constexpr(math.log2(math.e))


def forward(
    q: Tensor, k: Tensor, v: Tensor, spans: Tensor, before: int, after: int, scale: float
) -> tuple[Tensor, Tensor]:
    """The output, and the logarithm of each softmax's denominator, (heads, queries)."""
    output = q.new_empty(q.shape)
    log_sums = q.new_empty(q.size(1), len(q), dtype=torch.float32)
    tensors = *map(_strided, (q, k, v, output)), log_sums
    _launch(_forward, _FORWARD, q, tensors, spans, before, after, scale)
    return output, log_sums


def backward(
    gradient: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    output: Tensor,
    log_sums: Tensor,
    spans: Tensor,
    key_spans: Tensor,
    before: int,
    after: int,
    scale: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of q, k and v. `key_spans` has the queries that see each key."""
    dq, dk, dv = (each.new_empty(each.shape) for each in (q, k, v))
    means = torch.empty_like(log_sums)  # of the gradients of a query's weights, under the weights
    shared = *map(_strided, (q, k, v, gradient)), log_sums, means
    of_queries = *shared, _strided(output), _strided(dq)
    _launch(_query_gradient, _QUERY_GRADIENT, q, of_queries, spans, before, after, scale)
    of_keys = *shared, len(q), _strided(dk), _strided(dv)
    _launch(_key_gradient, _KEY_GRADIENT, k, of_keys, key_spans, after, before, scale)
    return dq, dk, dv


def _strided(x: Tensor) -> tuple[Tensor, int, int]:
    x = x if x.stride(2) == 1 else x.contiguous()
    return x, x.stride(0), x.stride(1)


def _launch(
    kernel: triton.JITFunction,
    tuning: dict[str, int],
    own: Tensor,
    tensors: tuple[object, ...],
    spans: Tensor,
    before: int,
    after: int,
    scale: float,
) -> None:
    """A program for each head and each block of the tokens of `own`."""
    tokens, heads, size = own.shape
    limits = spans, spans.stride(0), before, after
    sizes = {"SIZE": size, "WIDTH": max(16, triton.next_power_of_2(size))}
    grid = heads, triton.cdiv(tokens, tuning["BLOCK"])
    kernel[grid](*tensors, limits, tokens, scale, **sizes, **tuning)


@triton.jit
def _places(
    x: tl.tuple, rows: tl.tensor, end: tl.tensor, SIZE: tl.constexpr, WIDTH: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """The addresses of these rows in the program's head, and which of them exist."""
    columns = tl.arange(0, WIDTH)[None, :]
    addresses = x[0] + tl.program_id(0) * x[2] + rows[:, None] * x[1] + columns
    return addresses, (rows[:, None] < end) & (columns < SIZE)


@triton.jit
def _load(
    x: tl.tuple, rows: tl.tensor, end: tl.tensor, SIZE: tl.constexpr, WIDTH: tl.constexpr
) -> tl.tensor:
    addresses, exists = _places(x, rows, end, SIZE, WIDTH)
    return tl.load(addresses, exists, 0.0)


@triton.jit
def _store(
    x: tl.tuple,
    rows: tl.tensor,
    end: tl.tensor,
    values: tl.tensor,
    SIZE: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    addresses, exists = _places(x, rows, end, SIZE, WIDTH)
    tl.store(addresses, values, exists)


@triton.jit
def _block(limits: tl.tuple, tokens: tl.tensor, BLOCK: tl.constexpr) -> tuple[tl.tensor, ...]:
    """The program's tokens, the span of each, and the span that covers them all."""
    rows = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    spans = limits[0] + rows * limits[1]
    first = tl.maximum(tl.load(spans, rows < tokens, 0), rows - limits[2])
    end = tl.minimum(tl.load(spans + 1, rows < tokens, 0), rows + limits[3] + 1)
    stop = tl.max(end)
    start = tl.min(tl.where(first < end, first, stop))
    return rows, first[:, None], end[:, None], start, stop


@triton.jit
def _scores(
    own: tl.tensor,
    others: tl.tensor,
    places: tl.tensor,
    first: tl.tensor,
    end: tl.tensor,
    scale: tl.tensor,
) -> tl.tensor:
    scores = tl.dot(own, tl.trans(others)) * (scale * _LOG2_E)
    return tl.where((first <= places[None, :]) & (places[None, :] < end), scores, -float("inf"))


@triton.jit
def _forward(
    Q: tl.tuple,
    K: tl.tuple,
    V: tl.tuple,
    Output: tl.tuple,
    LogSums: tl.tensor,
    limits: tl.tuple,
    tokens: tl.tensor,
    scale: tl.tensor,
    SIZE: tl.constexpr,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    rows, first, end, start, stop = _block(limits, tokens, BLOCK)
    q = _load(Q, rows, tokens, SIZE, WIDTH)
    highest = tl.full([BLOCK], -1e30, tl.float32)  # finite, so that subtracting it gives no NaN
    sums = tl.zeros([BLOCK], tl.float32)
    output = tl.zeros([BLOCK, WIDTH], tl.float32)
    for place in range(start, stop, STEP):
        keys = place + tl.arange(0, STEP)
        k = _load(K, keys, stop, SIZE, WIDTH)
        v = _load(V, keys, stop, SIZE, WIDTH)
        scores = _scores(q, k, keys, first, end, scale)
        higher = tl.maximum(highest, tl.max(scores, 1))
        weights = tl.exp2(scores - higher[:, None])
        shrinking = tl.exp2(highest - higher)
        sums = sums * shrinking + tl.sum(weights, 1)
        output = tl.dot(weights.to(v.dtype), v, output * shrinking[:, None])
        highest = higher
    sums = tl.where(sums == 0, 1.0, sums)  # padding sees no key
    _store(Output, rows, tokens, output / sums[:, None], SIZE, WIDTH)
    tl.store(LogSums + tl.program_id(0) * tokens + rows, highest + tl.log2(sums), rows < tokens)


@triton.jit
def _query_gradient(
    Q: tl.tuple,
    K: tl.tuple,
    V: tl.tuple,
    Gradient: tl.tuple,
    LogSums: tl.tensor,
    Means: tl.tensor,
    Output: tl.tuple,
    DQ: tl.tuple,
    limits: tl.tuple,
    tokens: tl.tensor,
    scale: tl.tensor,
    SIZE: tl.constexpr,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    rows, first, end, start, stop = _block(limits, tokens, BLOCK)
    q = _load(Q, rows, tokens, SIZE, WIDTH)
    gradient = _load(Gradient, rows, tokens, SIZE, WIDTH)
    output = _load(Output, rows, tokens, SIZE, WIDTH)
    means = tl.sum(output.to(tl.float32) * gradient.to(tl.float32), 1)
    in_head = tl.program_id(0) * tokens + rows
    tl.store(Means + in_head, means, rows < tokens)
    log_sums = tl.load(LogSums + in_head, rows < tokens, 0.0)
    dq = tl.zeros([BLOCK, WIDTH], tl.float32)
    for place in range(start, stop, STEP):
        keys = place + tl.arange(0, STEP)
        k = _load(K, keys, stop, SIZE, WIDTH)
        v = _load(V, keys, stop, SIZE, WIDTH)
        weights = tl.exp2(_scores(q, k, keys, first, end, scale) - log_sums[:, None])
        score_gradient = weights * (tl.dot(gradient, tl.trans(v)) - means[:, None])
        dq = tl.dot(score_gradient.to(k.dtype), k, dq)
    _store(DQ, rows, tokens, dq * scale, SIZE, WIDTH)


@triton.jit
def _key_gradient(
    Q: tl.tuple,
    K: tl.tuple,
    V: tl.tuple,
    Gradient: tl.tuple,
    LogSums: tl.tensor,
    Means: tl.tensor,
    query_count: tl.tensor,
    DK: tl.tuple,
    DV: tl.tuple,
    limits: tl.tuple,
    tokens: tl.tensor,
    scale: tl.tensor,
    SIZE: tl.constexpr,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    rows, first, end, start, stop = _block(limits, tokens, BLOCK)
    k = _load(K, rows, tokens, SIZE, WIDTH)
    v = _load(V, rows, tokens, SIZE, WIDTH)
    dk = tl.zeros([BLOCK, WIDTH], tl.float32)
    dv = tl.zeros([BLOCK, WIDTH], tl.float32)
    for place in range(start, stop, STEP):
        queries = place + tl.arange(0, STEP)
        q = _load(Q, queries, stop, SIZE, WIDTH)
        gradient = _load(Gradient, queries, stop, SIZE, WIDTH)
        in_head = tl.program_id(0) * query_count + queries
        log_sums = tl.load(LogSums + in_head, queries < stop, 0.0)
        means = tl.load(Means + in_head, queries < stop, 0.0)
        weights = tl.exp2(_scores(k, q, queries, first, end, scale) - log_sums[None, :])
        dv = tl.dot(weights.to(q.dtype), gradient, dv)
        score_gradient = weights * (tl.dot(v, tl.trans(gradient)) - means[None, :])
        dk = tl.dot(score_gradient.to(q.dtype), q, dk)
    _store(DK, rows, tokens, dk * scale, SIZE, WIDTH)
    _store(DV, rows, tokens, dv, SIZE, WIDTH)
