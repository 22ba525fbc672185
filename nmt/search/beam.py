"""Beam search over a batch of sentences. With one beam it is greedy search."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from nmt.config.settings import SearchSettings
from nmt.models.interface import DecodingState
from nmt.search.hypothesis import Hypothesis, best_first, length_cap, length_penalty
from nmt.search.rules import TokenRules
from nmt.search.selection import best_candidates
from nmt.tokenizer import BOS, EOS


class Finished:
    """One sentence's hypotheses that have ended."""

    def __init__(self, cap: int, settings: SearchSettings) -> None:
        self.cap = cap
        self.settings = settings
        self.hypotheses: list[Hypothesis] = []
        self.best_score = -math.inf

    def add(self, ids: list[int], log_probability: float) -> None:
        hypothesis = Hypothesis.scored(ids, log_probability, self.settings.length_penalty)
        self.hypotheses.append(hypothesis)
        self.best_score = max(self.best_score, hypothesis.score)

    def could_lose_to(self, live_log_probability: float) -> bool:
        """At best, a live beam runs on to the cap, where the penalty is kindest, at no cost."""
        if self.settings.beam == 1 and self.hypotheses:
            return False  # greedy search takes its first end
        kindest = length_penalty(self.cap + 1, self.settings.length_penalty)
        return live_log_probability / kindest > self.best_score

    def ranked(self) -> list[Hypothesis]:
        return best_first(self.hypotheses)[: self.settings.beam]


def beam_search(
    state: DecodingState, source_lengths: Sequence[int], settings: SearchSettings, rules: TokenRules
) -> list[list[Hypothesis]]:
    """Each sentence's finished hypotheses, best first."""
    beams, device = settings.beam, rules.banned.device
    results = [Finished(length_cap(length, settings), settings) for length in source_lengths]
    open_results = results  # one for each row of the tensors below
    last_tokens = torch.full((len(results), beams), BOS, device=device)
    written = last_tokens.new_empty(len(results), beams, 0)
    totals = torch.full((len(results), beams), -math.inf, device=device)
    totals[:, 0] = 0  # all beams start alike, so only one is live

    while True:
        log_probs = state.step(last_tokens)
        capped = [row for row, result in enumerate(open_results) if result.cap == written.size(2)]
        rules.apply(log_probs, written, torch.tensor(capped, device=device) if capped else None)

        # Each beam can end once, so twice as many candidates always leave a full beam.
        totals, parents, tokens = best_candidates(totals, log_probs, 2 * beams)
        _collect_ended(open_results, written, totals[:, :beams], parents, tokens[:, :beams])
        totals, places = totals.masked_fill(tokens == EOS, -math.inf).topk(beams)
        parents, last_tokens = parents.gather(1, places), tokens.gather(1, places)
        written = written.take_along_dim(parents[:, :, None], dim=1)
        written = torch.cat([written, last_tokens[:, :, None]], dim=2)

        best_live = totals[:, 0].tolist()
        rows = [row for row, each in enumerate(open_results) if each.could_lose_to(best_live[row])]
        if not rows:
            return [result.ranked() for result in results]
        kept = None
        if len(rows) < len(open_results):
            kept = torch.tensor(rows, device=device)
            open_results = [open_results[row] for row in rows]
            totals, parents = totals[kept], parents[kept]
            written, last_tokens = written[kept], last_tokens[kept]
        state.reorder(kept, parents)


def _collect_ended(
    results: Sequence[Finished], written: Tensor, totals: Tensor, parents: Tensor, tokens: Tensor
) -> None:
    rows, places = ((tokens == EOS) & totals.isfinite()).nonzero(as_tuple=True)
    ended = written[rows, parents[rows, places]].tolist()
    for row, ids, total in zip(rows.tolist(), ended, totals[rows, places].tolist(), strict=True):
        results[row].add(ids, total)
