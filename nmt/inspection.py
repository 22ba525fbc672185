"""What a model attends to, and which tokens it finds likeliest, for one sentence pair."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from nmt.batch import Batch, Packed
from nmt.codec import check_fits
from nmt.config.options import Options
from nmt.device import Runtime
from nmt.engines.opening import on_torch
from nmt.errors import UserError
from nmt.model_dir import StoredModel
from nmt.models.attention import Kind
from nmt.models.watching import watched_forward
from nmt.search.query import Query
from nmt.tokenizer import BOS, EOS, Tokenizer, normalise

_LIKELIEST = 5
Matrix = NDArray[np.float32]


class Head(NamedTuple):
    """One head's way to its weights. Each step is (queries, keys)."""

    kind: Kind
    layer: int  # from 1
    number: int  # from 1
    formula: str  # of the score
    products: Matrix | None
    scores: Matrix  # -inf where a key is hidden
    weights: Matrix


class Prediction(NamedTuple):
    probability: float  # of the token that was written
    likeliest: list[tuple[str, float]]


@dataclass(frozen=True)
class Inspection:
    source_text: str
    target_text: str
    is_forced: bool
    source: list[str]  # tokens, as people read them
    decoder_input: list[str]
    target: list[str]
    heads: list[Head]
    predictions: list[Prediction]  # one for each token of the target

    def queries_and_keys(self, kind: Kind) -> tuple[list[str], list[str]]:
        """In cross-attention, a query is named after the token that it goes on to predict."""
        return {
            "encoder": (self.source, self.source),
            "decoder": (self.decoder_input, self.decoder_input),
            "cross": (self.target, self.source),
        }[kind]

    def narrowed(self, kind: Kind | None, layer: int | None, number: int | None) -> "Inspection":
        """Only these heads. None stands for all."""
        heads = self.heads
        for field, wanted in (("kind", kind), ("layer", layer), ("number", number)):
            present = Counter(getattr(head, field) for head in heads)
            if wanted is not None and wanted not in present:
                name = {"kind": "attention of the kind", "number": "head"}.get(field, field)
                has = ", ".join(map(str, present)) or "no attention at all"
                raise UserError(f"this model has no {name} {wanted}. It has: {has}.")
            heads = [head for head in heads if wanted in (None, getattr(head, field))]
        return replace(self, heads=heads)


@torch.no_grad()
def inspect(stored: StoredModel, text: str, target: str | None, runtime: Runtime) -> Inspection:
    """Without a target, the model translates the text first. It should be in evaluation mode."""
    (codec, engine), tokenizer = on_torch([stored], runtime), stored.tokenizer
    source_ids = _checked(codec.source_ids([text])[0], "the text")
    if target is None:
        (hypotheses,) = engine.search([Query(source_ids)], Options().over(codec.config.search))
        target_ids = hypotheses[0].ids
        target_text = codec.target_text(target_ids)
    else:
        target_ids = _checked(codec.target_ids([target])[0], "the target")
        target_text = normalise(target)

    sides = (Packed.from_sentences([ids]) for ids in (source_ids, target_ids))
    batch, model = Batch(*sides).to(runtime.device), stored.model
    with runtime.computing():
        hidden, layers = watched_forward(model, batch)
    probabilities = (hidden.float() @ model.output_weight.T).softmax(dim=-1).cpu()
    heads = [
        Head(
            layer.kind,
            layer.layer,
            index + 1,
            layer.formulas[index],
            None if layer.products is None else _matrix(layer.products[0, index]),
            _matrix(layer.scores[0, index]),
            _matrix(layer.weights[0, index]),
        )
        for layer in layers
        for index in range(layer.weights.size(1))
    ]
    return Inspection(
        source_text=normalise(text),
        target_text=target_text,
        is_forced=target is not None,
        source=token_labels([*source_ids, EOS], tokenizer),
        decoder_input=token_labels([BOS, *target_ids], tokenizer),
        target=token_labels([*target_ids, EOS], tokenizer),
        heads=heads,
        predictions=[
            _prediction(row, token, tokenizer)
            for row, token in zip(probabilities, [*target_ids, EOS], strict=True)
        ],
    )


def token_labels(ids: list[int], tokenizer: Tokenizer) -> list[str]:
    """The pieces. The bytes that spell a rare character are named after it: 龘 (1/3)."""
    starts = [n for n, token in enumerate(ids) if n == 0 or tokenizer.starts_character(token)]
    labels = []
    for start, end in pairwise([*starts, len(ids)]):
        pieces, text = tokenizer.pieces_of(ids[start:end]), tokenizer.decode(ids[start:end])
        if not tokenizer.is_byte(ids[start]) or len(text) != 1 or text == "\ufffd":
            labels += pieces
        elif len(pieces) == 1:
            labels.append(text)
        else:
            labels += [f"{text} ({n}/{len(pieces)})" for n in range(1, len(pieces) + 1)]
    return labels


def _checked(ids: list[int], name: str) -> list[int]:
    if not ids:
        raise UserError(f"{name} is empty.")
    check_fits(ids, name)
    return ids


def _matrix(step: torch.Tensor) -> Matrix:
    return step.float().cpu().numpy()


def _prediction(probabilities: torch.Tensor, written: int, tokenizer: Tokenizer) -> Prediction:
    best, tokens = probabilities.topk(_LIKELIEST)
    labels = [token_labels([token], tokenizer)[0] for token in tokens.tolist()]
    return Prediction(float(probabilities[written]), list(zip(labels, best.tolist(), strict=True)))
