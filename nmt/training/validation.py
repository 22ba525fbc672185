"""Perplexity and greedy BLEU of the live model. Each process takes a share of the pairs."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from nmt.batch import Batch
from nmt.config.settings import MAX_SEGMENT_TOKENS, DataSettings
from nmt.data.batching import pieces
from nmt.data.cleaning import preprocess_pairs
from nmt.data.id_store import encode_pairs
from nmt.data.pairs import Pair
from nmt.device import Runtime
from nmt.engines.opening import on_torch
from nmt.inspection import Inspection, inspect
from nmt.metrics import Scorer
from nmt.model_dir import StoredModel
from nmt.training.progress import Validation
from nmt.training.team import Team
from nmt.training.update import batch_loss
from nmt.translation.translator import Translator
from nmt.workers import chunked

_MAX_LOG_PERPLEXITY = 50.0
_PIECE_TOKENS = 2048
_EXAMPLE_TOKENS = 40


class Part(NamedTuple):
    """What one process examines between two chances to stop."""

    indices: list[int]
    batches: list[Batch]


class Findings(NamedTuple):
    translations: dict[int, str]  # by the pair's index
    cross_entropy: float
    tokens: int


class Validator:
    def __init__(
        self,
        live: StoredModel,
        pairs: Sequence[Pair],
        settings: DataSettings,
        runtime: Runtime,
        team: Team,
        piece_tokens: int = _PIECE_TOKENS,
    ) -> None:
        self.model, self.pairs, self.runtime, self.team = live.model, pairs, runtime, team
        self.live = live
        self.translator = Translator(on_torch([live], runtime))
        self.scorer = Scorer([[reference for _, reference in pairs]], settings.target_lang)
        # A team works in short rounds, so that all soon learn of a signal to one.
        order = sorted(range(len(pairs)), key=lambda index: len(pairs[index][0]))
        at_once = len(pairs) if team.size == 1 else team.size * runtime.search_sentences
        self.parts = []
        for indices in (each[team.rank :: team.size] for each in chunked(order, at_once)):
            own = preprocess_pairs(settings, [pairs[index] for index in indices])
            encoded, *_ = encode_pairs(own, live.tokenizer, MAX_SEGMENT_TOKENS)
            batches = pieces(encoded, np.arange(len(encoded)), min(piece_tokens, _PIECE_TOKENS))
            self.parts.append(Part(indices, list(batches)))

    @torch.no_grad()
    def examine(self, part: Part) -> Findings:
        model, sources = self.model.eval(), [self.pairs[index][0] for index in part.indices]
        try:
            translations = self.translator.translate(sources, beam=1, split=False, protect=False)
            losses = [
                batch_loss(model, model.output_weight, each, 0, self.runtime)[1]
                for each in part.batches
            ]
        finally:
            model.train()
        tokens = sum(batch.target_tokens for batch in part.batches)
        by_index = dict(zip(part.indices, translations, strict=True))
        return Findings(by_index, float(sum(losses)), tokens)

    def inspect_example(self) -> Inspection | None:
        """The same short pair each time, so that its pictures show what the model has learnt."""
        short = (
            pair
            for pair in self.pairs
            if all(0 < len(ids) <= _EXAMPLE_TOKENS for ids in self.live.tokenizer.encode(pair))
        )
        if not self.team.is_leader or (pair := next(short, None)) is None:
            return None
        self.model.eval()
        try:
            return inspect(self.live, *pair, self.runtime)
        finally:
            self.model.train()

    def score(self, step: int, own: list[Findings]) -> tuple[Validation, list[str]]:
        """The scores of all processes' parts together, and the translations behind them."""
        shares = list(chain.from_iterable(self.team.gathered(own)))
        by_index = {index: text for share in shares for index, text in share.translations.items()}
        translations = [by_index[index] for index in range(len(self.pairs))]
        tokens = sum(share.tokens for share in shares)
        mean = sum(share.cross_entropy for share in shares) / tokens if tokens else math.inf
        perplexity = math.exp(min(_MAX_LOG_PERPLEXITY, mean))
        bleu = self.scorer.bleu(translations)
        return Validation(step=step, bleu=bleu, perplexity=perplexity), translations
