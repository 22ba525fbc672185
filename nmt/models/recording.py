"""Recording each head's attention on one sentence pair."""

from collections import Counter, defaultdict
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nmt.data.batch import Packed
from nmt.models.attention import NO_MASKING, Attention, KeyValues, Kind, Masking, as_addend
from nmt.models.relative import RelativeAttention
from nmt.models.scores import DotProduct

Matrix = NDArray[np.float32]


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

    def hook(layer: Attention, arguments: tuple[Any, ...], _: Tensor) -> None:
        calls[layer].append(_steps(layer, *arguments))

    with ExitStack() as hooks:
        for module in model.modules():
            if isinstance(module, Attention):
                hooks.enter_context(module.register_forward_hook(hook))
        hidden = model(*pair)

    heads = []
    depths = Counter[Kind]()
    for layer, recorded in calls.items():
        depths[layer.kind] += 1
        # A recurrent decoder calls its attention once for each query.
        for n, (products, *rest) in enumerate(torch.cat(recorded, dim=2).numpy(force=True)):
            products = products if isinstance(layer.score, DotProduct) else None
            formula = _formula(layer.score, n)
            formula += " + b(distance)" * isinstance(layer, RelativeAttention)
            heads.append(Head(layer.kind, depths[layer.kind], n + 1, formula, products, *rest))
    return hidden, heads


def _steps(layer: Attention, q: Tensor, seen: KeyValues, masking: Masking = NO_MASKING) -> Tensor:
    """The products, scores and weights of the first sentence: (heads, 3, queries, keys)."""
    k = seen.keys
    if isinstance(layer.score, DotProduct):
        queries, keys = layer.score.transform(q, k)
        scores = queries @ keys.mT * layer.score.scale
    else:
        scores = layer.score(q, k)
    # With an identity matrix for its values, attention returns its own weights.
    identity = torch.eye(k.size(2), device=k.device).expand(*k.shape[:2], -1, -1)
    weights = Attention.forward(layer, q, seen._replace(values=identity), masking)
    steps = [q @ k.mT, scores + as_addend(layer.mask(q, seen, masking)), weights]
    return torch.stack([step[0].float() for step in steps], dim=1)


def _formula(score: Any, head: int) -> str:
    return score.formula(head) if hasattr(score, "formula") else f"{type(score).__name__}(q, k)"
