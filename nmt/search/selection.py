"""How a search selects its next tokens: by top-k or by sampling. See also constraints.py."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.config.options import Options
from nmt.search.query import Query
from nmt.text.tokenizer import EOS

_COLUMNS = 128
# On fewer scores than this, one plain top-k is faster than two small ones.
_FEW_SCORES = 50_000


class Candidates(NamedTuple):
    """Continuations of a sentence's beams, best first. Each tensor is (sentences, count)."""

    totals: Tensor  # the log-probability of all tokens so far
    parents: Tensor  # the beam that each one continues
    tokens: Tensor


class Choice(NamedTuple):
    ending: Candidates  # a hypothesis ends where the token is EOS and the total is finite
    live: Candidates  # (sentences, beams)

    def on_host(self) -> "Choice":
        """Fetch all six tensors in one copy. fp32 holds every token's id exactly."""
        tensors = [*self.ending, *self.live]
        parts = torch.cat(tensors, dim=1).cpu().split([tensor.size(1) for tensor in tensors], dim=1)
        fetched = [part.to(tensor.dtype) for part, tensor in zip(parts, tensors, strict=True)]
        return Choice(Candidates(*fetched[:3]), Candidates(*fetched[3:]))


class Selection(ABC):
    beams: int
    # Tokens, (sentences, beams, any), that a beam may write even if they repeat an n-gram.
    wanted: Tensor | None = None

    @abstractmethod
    def choose(self, totals: Tensor, log_probs: Tensor) -> Choice:
        """Select from the beams' totals, (sentences, beams), and their next log-probabilities."""

    def keep(self, sentences: Tensor) -> None:  # noqa: B027
        """Drop what is remembered of all other sentences."""


class TopK(Selection):
    """Beam search. With one beam it is greedy search."""

    def __init__(self, beams: int) -> None:
        self.beams = beams

    def choose(self, totals: Tensor, log_probs: Tensor) -> Choice:
        # Each beam can end once, so twice as many candidates always leave a full beam.
        totals, parents, tokens = best_candidates(totals, log_probs, 2 * self.beams)
        ending = Candidates(totals[:, : self.beams], parents, tokens[:, : self.beams])
        totals, places = totals.masked_fill(tokens == EOS, -math.inf).topk(self.beams)
        live = Candidates(totals, parents.gather(1, places), tokens.gather(1, places))
        return Choice(ending, live)


def best_candidates(totals: Tensor, log_probs: Tensor, count: int) -> Candidates:
    """The best sums of a beam's total, (sentences, beams), and a token's log-probability."""
    vocab_size = log_probs.size(2)
    if log_probs.numel() < _FEW_SCORES or vocab_size < 2 * _COLUMNS:
        best, places = (log_probs + totals[:, :, None]).flatten(1).topk(count)
        return Candidates(best, places // vocab_size, places % vocab_size)

    # Picture each beam's vocabulary in rows of 128. The best tokens lie in the best columns, and
    # a column's maximum is ten times cheaper to find than a top-k.
    _, places = (_column_maxima(log_probs) + totals[:, :, None]).flatten(1).topk(count)
    parents = places[:, :, None] // _COLUMNS
    columns = places[:, :, None] % _COLUMNS
    tokens = columns + torch.arange(0, vocab_size, _COLUMNS, device=columns.device)
    members = parents * vocab_size + tokens.clamp(max=vocab_size - 1)  # (sentences, count, rows)
    parents = parents.expand_as(tokens).flatten(1)
    tokens = tokens.flatten(1)
    sums = log_probs.flatten(1).gather(1, members.flatten(1)) + totals.gather(1, parents)
    best, places = sums.masked_fill_(tokens >= vocab_size, -math.inf).topk(count)
    tokens = tokens.gather(1, places).clamp(max=vocab_size - 1)
    return Candidates(best, parents.gather(1, places), tokens)


def _column_maxima(log_probs: Tensor) -> Tensor:
    """(sentences, beams, vocabulary) to (sentences, beams, columns)."""
    in_last_row = log_probs.size(2) % _COLUMNS
    full_rows, last_row = log_probs.split([log_probs.size(2) - in_last_row, in_last_row], dim=2)
    maxima = full_rows.unflatten(2, (-1, _COLUMNS)).amax(dim=2)
    maxima[:, :, :in_last_row].clamp_(min=last_row)
    return maxima


class Sampling(Selection):
    """Draws each token at random. Each sentence has its own seed, so batching changes nothing."""

    beams = 1

    def __init__(self, queries: Sequence[Query], options: Options, device: torch.device) -> None:
        self.options = options
        steps = max(query.length_cap(options) for query in queries) + 1
        seeds = ([options.seed, *query.place, *query.source] for query in queries)
        uniform = np.stack([np.random.default_rng(seed).random(steps) for seed in seeds])
        self.uniform = torch.from_numpy(1 - uniform).float().to(device)  # in (0, 1]

    def choose(self, totals: Tensor, log_probs: Tensor) -> Choice:
        options = self.options
        log_probs = log_probs[:, 0]
        point = self.uniform[:, :1]
        self.uniform = self.uniform[:, 1:]
        logits = log_probs
        order = None
        if options.top_k or options.top_p < 1:
            vocab_size = logits.size(1)
            logits, order = logits.topk(min(options.top_k or vocab_size, vocab_size))
        elif options.epsilon * logits.size(1) > 1:  # at most 1 / ε tokens can reach ε
            logits, order = logits.topk(int(1 / options.epsilon))
        if options.epsilon:  # Hewitt and others (2022). The likeliest token always stays.
            least = logits.amax(1, keepdim=True).clamp(max=math.log(options.epsilon))
            logits = logits.masked_fill(logits < least, -math.inf)
        temperature = max(options.temperature, torch.finfo(logits.dtype).tiny)
        probs = ((logits - logits.amax(1, keepdim=True)) / temperature).softmax(dim=1)
        if options.top_p < 1:  # the fewest tokens that together reach it
            probs[:, 1:] *= probs.cumsum(1)[:, :-1] < options.top_p
        ends = probs.cumsum(1)
        places = torch.searchsorted(ends, point * ends[:, -1:]).clamp(max=ends.size(1) - 1)
        tokens = places if order is None else order.gather(1, places)

        # The total is the model's own log-probability, without temperature or truncation.
        drawn = Candidates(totals + log_probs.gather(1, tokens), torch.zeros_like(tokens), tokens)
        live_totals = drawn.totals.masked_fill(tokens == EOS, -math.inf)
        return Choice(drawn, drawn._replace(totals=live_totals))

    def keep(self, sentences: Tensor) -> None:
        self.uniform = self.uniform[sentences]
