"""What a model attends to, and which tokens it finds likeliest, for one sentence pair."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import torch

from nmt.config.options import Options
from nmt.corpus.pairs import IdPair
from nmt.engines import TaggedEngine
from nmt.engines.torch_engine import TorchEngine
from nmt.models.attention import Kind
from nmt.models.recording import Head
from nmt.search.query import Query
from nmt.system.errors import UserError
from nmt.text.tokenizer import BOS, EOS, Tokenizer, normalise
from nmt.text.unknown import spell_unknown
from nmt.translation.loaded_model import LoadedModel, check_length

_LIKELIEST = 5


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
        """The tokens' labels. A cross-attention query is labelled with the token it predicts."""
        return {
            "encoder": (self.source, self.source),
            "decoder": (self.decoder_input, self.decoder_input),
            "cross": (self.target, self.source),
        }[kind]

    def narrowed(self, kind: Kind | None, layer: int | None, number: int | None) -> "Inspection":
        """Keep only the heads of this kind, layer and number. None keeps all."""
        heads = self.heads
        for field, wanted in (("kind", kind), ("layer", layer), ("number", number)):
            present = Counter(getattr(head, field) for head in heads)
            if wanted is not None and wanted not in present:
                name = {"kind": "attention of the kind", "number": "head"}.get(field, field)
                has = ", ".join(map(str, present)) or "no attention at all"
                raise UserError(f"this model has no {name} {wanted}. It has: {has}.")
            heads = [head for head in heads if wanted in (None, getattr(head, field))]
        return replace(self, heads=heads)


def inspect(model: LoadedModel, text: str, forced_target: str | None) -> Inspection:
    """The attention of a model on the torch engine. Without a target, it translates the text."""
    ids = _encoded_pair(model, text, forced_target)
    engine = model.engine.engine if isinstance(model.engine, TaggedEngine) else model.engine
    assert isinstance(engine, TorchEngine)
    source_ids, target_ids = model.tags.added_to(ids)
    found = spell_unknown(model.decode(ids[1]), text, model.tokenizer, model.config.target_lang)
    tokenizer = model.tokenizer
    (probs, heads) = engine.attention((source_ids, target_ids))
    written = [*target_ids, EOS]
    return Inspection(
        source_text=normalise(text),
        target_text=found.text if forced_target is None else normalise(forced_target),
        is_forced=forced_target is not None,
        source=_token_labels([*source_ids, EOS], tokenizer),
        decoder_input=_token_labels([BOS, *target_ids], tokenizer),
        target=_token_labels(written, tokenizer),
        heads=heads,
        predictions=[_prediction(*row, tokenizer) for row in zip(probs, written, strict=True)],
    )


def _encoded_pair(model: LoadedModel, text: str, target: str | None) -> IdPair:
    (source_ids,) = model.encode_sources([text])
    check_length(source_ids, "the text", allow_empty=False)
    if target is None:
        ((best,),) = model.engine.search([Query(source_ids)], model.with_defaults(Options()))
        return source_ids, best.ids
    (target_ids,) = model.encode_targets([target])
    check_length(target_ids, "the target", allow_empty=False)
    return source_ids, target_ids


def _token_labels(ids: list[int], tokenizer: Tokenizer) -> list[str]:
    """The pieces, as labels. Bytes that spell a rare character are named after it: 龘 (1/3)."""
    starts = [n for n, token in enumerate(ids) if n == 0 or tokenizer.starts_character(token)]
    labels = []
    for start, end in pairwise([*starts, len(ids)]):
        pieces = tokenizer.pieces_of(ids[start:end])
        text = tokenizer.decode(ids[start:end])
        if not tokenizer.is_byte(ids[start]) or len(text) != 1 or text == "\ufffd":
            labels += pieces
        elif len(pieces) == 1:
            labels.append(text)
        else:
            labels += [f"{text} ({n}/{len(pieces)})" for n in range(1, len(pieces) + 1)]
    return labels


def _prediction(probabilities: torch.Tensor, written: int, tokenizer: Tokenizer) -> Prediction:
    best, tokens = probabilities.topk(_LIKELIEST)
    labels = [_token_labels([token], tokenizer)[0] for token in tokens.tolist()]
    return Prediction(float(probabilities[written]), list(zip(labels, best.tolist(), strict=True)))
