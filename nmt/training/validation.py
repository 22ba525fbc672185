"""Perplexity and greedy BLEU of the live model on the validation set."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.data.batching import pieces
from nmt.data.id_store import EncodedPairs
from nmt.data.table import Pair
from nmt.device import Runtime
from nmt.errors import UserError
from nmt.metrics import Scorer
from nmt.model_dir import StoredModel
from nmt.training.progress import Validation
from nmt.training.update import batch_loss
from nmt.translator import Translator

_MAX_LOG_PERPLEXITY = 50.0


class Validator:
    def __init__(
        self, live: StoredModel, pairs: Sequence[Pair], runtime: Runtime, piece_tokens: int
    ) -> None:
        self.model = live.model
        self.runtime = runtime
        self.pairs = pairs
        self.translator = Translator(live, runtime)
        self.greedy = live.config.search.model_copy(update={"beam": 1})
        self.scorer = Scorer([[reference for _, reference in pairs]], live.config.target_lang)
        encoded = EncodedPairs.encode(pairs, live.tokenizer, MAX_SEGMENT_TOKENS)
        self.batches = list(pieces(encoded, np.arange(len(encoded)), piece_tokens))
        if not self.batches:
            raise UserError(f"every pair of data.valid is over {MAX_SEGMENT_TOKENS:,} tokens long.")

    def validate(self, step: int) -> tuple[Validation, list[str]]:
        """The scores, and the translations behind them."""
        self.model.eval()
        try:
            sources = [source for source, _ in self.pairs]
            translations = self.translator.translate(sources, search=self.greedy, split=False)
            bleu = self.scorer.bleu(translations)
            return Validation(step=step, bleu=bleu, perplexity=self._perplexity()), translations
        finally:
            self.model.train()

    @torch.no_grad()
    def _perplexity(self) -> float:
        losses = [batch_loss(self.model, batch, 0.0, self.runtime)[1] for batch in self.batches]
        mean = torch.stack(losses).sum().item() / sum(each.target_tokens for each in self.batches)
        return math.exp(min(_MAX_LOG_PERPLEXITY, mean))
