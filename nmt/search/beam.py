"""The one search loop, over a batch of sentences. A `Selection` decides which beams go on."""

import math
from collections.abc import Callable, Hashable, Sequence

import torch
from torch import Tensor

from nmt.config.options import Options
from nmt.models.interface import DecodingState
from nmt.search.hypothesis import Hypothesis, best_first, length_penalty
from nmt.search.rules import TokenRules, block_repeats
from nmt.search.selection import Selection
from nmt.search.top_k import Candidates
from nmt.tokenizer import BOS, EOS

Spell = Callable[[list[int]], Hashable]


class Finished:
    """One sentence's best hypotheses that have ended. No two of them spell the same text."""

    def __init__(self, cap: int, options: Options, is_greedy: bool, spell: Spell) -> None:
        self.cap, self.alpha, self.is_greedy = cap, options.length_penalty, is_greedy
        self.wanted, self.spell = 1 if is_greedy else options.n_best, spell
        self.hypotheses: list[Hypothesis] = []
        self.score_to_beat = -math.inf

    def add(self, ids: list[int], log_probability: float) -> None:
        hypothesis = Hypothesis.scored(ids, log_probability, self.alpha)
        if hypothesis.score > self.score_to_beat:
            self.hypotheses = best_first([*self.hypotheses, hypothesis], self.wanted, self.spell)
            if len(self.hypotheses) == self.wanted:
                self.score_to_beat = self.hypotheses[-1].score

    def could_lose_to(self, live_log_probability: float) -> bool:
        """At best, a live beam runs on to the cap, where the penalty is kindest, at no cost."""
        if self.is_greedy and self.hypotheses:
            return False  # it takes its first end
        return live_log_probability / length_penalty(self.cap + 1, self.alpha) > self.score_to_beat


def beam_search(
    state: DecodingState,
    selection: Selection,
    caps: Sequence[int],
    options: Options,
    rules: TokenRules,
    spell: Spell = tuple,
) -> list[list[Hypothesis]]:
    """Each sentence's `n_best` hypotheses, best first. `caps` are their greatest lengths."""
    beams, device = selection.beams, rules.banned.device
    results = [Finished(cap, options, beams == 1, spell) for cap in caps]
    open_results = results  # one for each row of the tensors below
    last_tokens = torch.full((len(results), beams), BOS, device=device)
    written = last_tokens.new_empty(len(results), beams, 0)
    totals = torch.full((len(results), beams), -math.inf, device=device)
    totals[:, 0] = 0  # all beams start alike, so only one is live

    while True:
        log_probs = state.step(last_tokens)
        capped = [row for row, result in enumerate(open_results) if result.cap == written.size(2)]
        if options.no_repeat_ngram:
            block_repeats(log_probs, written, options.no_repeat_ngram, selection.wanted)
        rules.apply(log_probs, written, torch.tensor(capped, device=device) if capped else None)

        ending, (totals, parents, last_tokens) = selection.choose(totals, log_probs)
        _collect_ended(open_results, written, ending)
        written = written.take_along_dim(parents[:, :, None], dim=1)
        written = torch.cat([written, last_tokens[:, :, None]], dim=2)

        best_live = totals.amax(dim=1).tolist()
        rows = [row for row, each in enumerate(open_results) if each.could_lose_to(best_live[row])]
        if not rows:
            return [result.hypotheses for result in results]
        kept = None
        if len(rows) < len(open_results):
            kept = torch.tensor(rows, device=device)
            open_results = [open_results[row] for row in rows]
            totals, parents = totals[kept], parents[kept]
            written, last_tokens = written[kept], last_tokens[kept]
            selection.keep(kept)
        state.reorder(kept, parents)


def _collect_ended(results: Sequence[Finished], written: Tensor, ending: Candidates) -> None:
    rows, places = ((ending.tokens == EOS) & ending.totals.isfinite()).nonzero(as_tuple=True)
    ended, totals = written[rows, ending.parents[rows, places]], ending.totals[rows, places]
    for row, ids, total in zip(rows.tolist(), ended.tolist(), totals.tolist(), strict=True):
        results[row].add(ids, total)
