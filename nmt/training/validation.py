"""Perplexity and greedy BLEU of the live model. Each process takes a share of the pairs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from nmt.config.settings import MAX_SEGMENT_TOKENS, DataSettings
from nmt.data.batching import pieces
from nmt.data.cleaning import preprocess_pairs
from nmt.data.id_store import encode_pairs
from nmt.data.pairs import Pair
from nmt.device import Runtime
from nmt.engines.torch_engine import TorchEngine
from nmt.metrics import Scorer
from nmt.model_dir import StoredModel
from nmt.training.progress import Validation
from nmt.training.team import Team
from nmt.training.update import batch_loss
from nmt.translator import Translator

_MAX_LOG_PERPLEXITY = 50.0
_PIECE_TOKENS = 2048


class Findings(NamedTuple):
    translations: list[str]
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
    ) -> None:
        self.model, self.pairs, self.runtime, self.team = live.model, pairs, runtime, team
        engine = TorchEngine(live.model, live.tokenizer, runtime)
        self.translator = Translator(live.config, live.tokenizer, engine)
        self.greedy = live.config.search.model_copy(update={"beam": 1})
        self.scorer = Scorer([[reference for _, reference in pairs]], settings.target_lang)
        own = pairs[team.rank :: team.size]
        self.sources = [source for source, _ in own]
        encoded, _ = encode_pairs(
            preprocess_pairs(settings, own), live.tokenizer, MAX_SEGMENT_TOKENS
        )
        self.batches = list(pieces(encoded, np.arange(len(encoded)), _PIECE_TOKENS))

    @torch.no_grad()
    def examine_share(self) -> Findings:
        model = self.model.eval()
        try:
            translations = self.translator.translate(self.sources, search=self.greedy, split=False)
            losses = [
                batch_loss(model, model.output_weight, each, 0, self.runtime)[1]
                for each in self.batches
            ]
        finally:
            model.train()
        tokens = sum(batch.target_tokens for batch in self.batches)
        return Findings(translations, float(sum(losses)), tokens)

    def score(self, step: int, own: Findings) -> tuple[Validation, list[str]]:
        """The scores of all shares together, and the translations behind them."""
        shares = self.team.gathered(own)
        translations = [""] * len(self.pairs)
        for rank, share in enumerate(shares):
            translations[rank :: len(shares)] = share.translations
        tokens = sum(share.tokens for share in shares)
        mean = sum(share.cross_entropy for share in shares) / tokens if tokens else math.inf
        perplexity = math.exp(min(_MAX_LOG_PERPLEXITY, mean))
        bleu = self.scorer.bleu(translations)
        return Validation(step=step, bleu=bleu, perplexity=perplexity), translations
