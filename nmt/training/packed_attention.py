"""Attention on packed tokens, so that no layer computes on the padding of sentences.

The model gets each side of a batch as one long row, and the mask keeps the sentences apart. A
batch's shape is then just its two numbers of tokens. Rounded up, those repeat, as CUDA graphs need.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad as extend

from nmt.data.batch import Packed
from nmt.models.attention import NO_MASKING, KeyValues, Masking
from nmt.models.cpu import FastAttention
from nmt.models.scores import DotProduct
from nmt.models.transformer import Transformer

_MAX_HEAD_SIZE = 128
_NO_LIMIT = 2**30
_LEAST_ROUNDING = 128
_SIGNIFICANT_BITS = 6  # of a rounded number of tokens, so it grows by at most 3%


def can_pack(model: nn.Module) -> bool:
    """Whether the kernels compute this model's attention."""
    return (
        isinstance(model, Transformer)
        and model.shape.key_size == model.shape.value_size <= _MAX_HEAD_SIZE
        and all(
            isinstance(module.score, DotProduct) and not module.dropout_rate
            for module in model.modules()
            if isinstance(module, FastAttention)
        )
    )


@dataclass(frozen=True)
class Row(Packed):
    """One side of a batch, as if it were one sentence."""

    # (source tokens + target tokens, 4): where the token's sentence starts and ends on its own
    # side, and then on the other side. Padding has zeros, so it sees nothing.
    spans: Tensor

    @classmethod
    def of(cls, ids: Tensor, positions: Tensor, spans: Tensor) -> "Row":
        return cls(ids, positions, None, torch.ones_like(ids, dtype=torch.bool)[None], spans)

    @property
    def key_mask(self) -> Tensor:
        return self.spans


def row_tensors(source: Packed, target: Packed) -> tuple[Tensor, ...]:
    """The ids and the positions of the source and of the target, and their `Row.spans`."""
    sides = source, target
    ends = [extend(text.is_token.sum(dim=1).cumsum(0), (1, 0)) for text in sides]
    bounds = [each.unfold(0, 2, 1) for each in ends]  # (sentences, 2)
    tensors = []
    spans = []
    for text, own_and_other in zip(sides, (bounds, bounds[::-1]), strict=True):
        missing = _missing_tokens(len(text.ids))
        tensors += [extend(text.ids, (0, missing)), extend(text.positions, (0, missing))]
        sentences = (text.positions == 0).cumsum(0) - 1
        spans.append(extend(torch.cat(own_and_other, dim=1)[sentences], (0, 0, 0, missing)))
    return *tensors, torch.cat(spans).int()


def _missing_tokens(tokens: int) -> int:
    return -tokens % max(_LEAST_ROUNDING, 2 ** tokens.bit_length() >> _SIGNIFICANT_BITS)


class PackedAttention(nn.Module):
    """`Attention` for a `Row`."""

    def __init__(self, attention: FastAttention) -> None:
        super().__init__()
        assert isinstance(attention.score, DotProduct)
        self.kind = attention.kind
        self.score = attention.score

    def forward(self, q: Tensor, seen: KeyValues, masking: Masking = NO_MASKING) -> Tensor:
        q, k = self.score.transform(q, seen.keys)
        q, k, v = (each.squeeze(0).transpose(0, 1) for each in (q, k, seen.values))
        before = masking.window - 1 if masking.window else _NO_LIMIT
        after = 0 if masking.causal else before
        output, _ = _attend(q, k, v, seen.mask, self.kind, before, after, self.score.scale)
        return output.transpose(0, 1)[None]


def _spans_of(kind: str, spans: Tensor, queries: int, keys: int) -> tuple[Tensor, Tensor]:
    """The keys that each query sees, and the queries that see each key."""
    if kind == "cross":
        return spans[-queries:, 2:], spans[:keys, 2:]
    own = spans[:queries] if kind == "encoder" else spans[-queries:]
    return own, own


@torch.library.custom_op("nmt::packed_attention", mutates_args=())
def _attend(
    q: Tensor, k: Tensor, v: Tensor, spans: Tensor, kind: str, before: int, after: int, scale: float
) -> tuple[Tensor, Tensor]:
    from nmt.training.attention_kernels import forward  # Triton comes only with torch for a GPU

    return forward(q, k, v, _spans_of(kind, spans, len(q), len(k))[0], before, after, scale)


@torch.library.custom_op("nmt::packed_attention_backward", mutates_args=())
def _gradients(
    gradient: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    output: Tensor,
    log_sums: Tensor,
    spans: Tensor,
    kind: str,
    before: int,
    after: int,
    scale: float,
) -> tuple[Tensor, Tensor, Tensor]:
    from nmt.training.attention_kernels import backward

    both = _spans_of(kind, spans, len(q), len(k))
    return backward(gradient, q, k, v, output, log_sums, *both, before, after, scale)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    q, k, v, spans, *ctx.options = inputs
    ctx.save_for_backward(q, k, v, *output, spans)


def _backward(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    return *_gradients(gradient, *ctx.saved_tensors, *ctx.options), None, None, None, None, None


_attend.register_autograd(_backward, setup_context=_save)
# The compiler learns the results' shapes from these.
_attend.register_fake(
    lambda q, *_: (q.new_empty(q.shape), q.new_empty(q.size(1), q.size(0), dtype=torch.float32))
)
_gradients.register_fake(lambda _, *given: tuple(each.new_empty(each.shape) for each in given[:3]))
