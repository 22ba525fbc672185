"""Attention weights on request, from any model that attends through `Attention`."""

from collections import Counter, defaultdict
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor

from nmt.batch import Batch
from nmt.models.attention import Attention, Kind, attention_weights
from nmt.models.interface import TranslationModel
from nmt.models.masks import EVERYWHERE, visible_keys
from nmt.models.scores import DotProduct


class AttentionSteps(NamedTuple):
    """One layer's way to its weights. Each step is (sentences, heads, queries, keys)."""

    kind: Kind
    layer: int  # from 1
    formulas: list[str]  # of each head's score
    products: Tensor | None  # the additive score has none
    scores: Tensor  # -inf where a key is hidden
    weights: Tensor


def watched_forward(model: TranslationModel, batch: Batch) -> tuple[Tensor, list[AttentionSteps]]:
    """The model's forward pass, computed with the very weights that are returned beside it."""
    calls: dict[Attention, list[list[Tensor]]] = defaultdict(list)

    def explicitly(layer: Attention, arguments: tuple[Any, ...], _: Tensor) -> Tensor:
        q, memory, *given = arguments
        reach = given[0] if given else EVERYWHERE
        scores, visible = layer.score(q, memory.keys), visible_keys(memory, reach)
        weights = attention_weights(scores, visible)
        calls[layer].append([q @ memory.keys.mT, scores.where(visible, -torch.inf), weights])
        return weights @ memory.values

    with ExitStack() as hooks:
        for module in model.modules():
            if isinstance(module, Attention):
                hooks.enter_context(module.register_forward_hook(explicitly))
        hidden = model(batch.source, batch.decoder_input)

    seen, depths = [], Counter[Kind]()
    for layer, steps in calls.items():
        # A recurrent decoder brings its queries one at a time.
        products, scores, weights = (torch.cat(step, dim=2) for step in zip(*steps, strict=True))
        depths[layer.kind] += 1
        own_products = products if isinstance(layer.score, DotProduct) else None
        formulas = [layer.score.formula(head) for head in range(weights.size(1))]
        place = layer.kind, depths[layer.kind], formulas
        seen.append(AttentionSteps(*place, own_products, scores, weights))
    return hidden, seen
