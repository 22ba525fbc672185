"""Drawing each token at random, which gives the varied translations that back-translation wants."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nmt.config.options import Options
from nmt.search.query import Query
from nmt.search.selection import Choice, Selection
from nmt.search.top_k import Candidates
from nmt.tokenizer import EOS


class Sampling(Selection):
    """Each sentence has random numbers of its own, so the batch does not change what it draws."""

    beams = 1

    def __init__(
        self, queries: Sequence[Query], options: Options, draw: int, device: torch.device
    ) -> None:
        """`draw` tells a sentence's several samples apart."""
        self.options = options
        steps = max(query.length_cap(options) for query in queries) + 1
        seeds = ([options.seed, *query.place, draw, *query.source] for query in queries)
        uniform = np.stack([np.random.default_rng(seed).random(steps) for seed in seeds])
        self.uniform = torch.from_numpy(1 - uniform).float().to(device)  # in (0, 1]

    def choose(self, totals: Tensor, log_probs: Tensor) -> Choice:
        options, log_probs = self.options, log_probs[:, 0]
        point, self.uniform = self.uniform[:, :1], self.uniform[:, 1:]
        logits, order = log_probs, None
        if options.top_k or options.top_p < 1:
            vocab_size = logits.size(1)
            logits, order = logits.topk(min(options.top_k or vocab_size, vocab_size))
        temperature = max(options.temperature, torch.finfo(logits.dtype).tiny)
        probs = ((logits - logits.amax(1, keepdim=True)) / temperature).softmax(dim=1)
        if options.top_p < 1:  # the fewest tokens that together reach it
            probs[:, 1:] *= probs.cumsum(1)[:, :-1] < options.top_p
        ends = probs.cumsum(1)
        places = torch.searchsorted(ends, point * ends[:, -1:]).clamp(max=ends.size(1) - 1)
        tokens = places if order is None else order.gather(1, places)

        # The total is the model's own log-probability, whatever shaped the draw.
        drawn = Candidates(totals + log_probs.gather(1, tokens), torch.zeros_like(tokens), tokens)
        live_totals = drawn.totals.masked_fill(tokens == EOS, -math.inf)
        return Choice(drawn, drawn._replace(totals=live_totals))

    def keep(self, sentences: Tensor) -> None:
        self.uniform = self.uniform[sentences]
