"""The one search loop, over a batch of sentences. A `Selection` decides which beams go on."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from nmt.config.options import Options
from nmt.models.decoding import DecodingState
from nmt.search.query import Hypothesis, Query, best_first, length_penalty, with_runners_up
from nmt.search.rules import RULES, Beams
from nmt.search.selection import Candidates, Selection
from nmt.text.tokenizer import BOS, EOS, Tokenizer

Decode = Callable[[list[int]], Hashable]


@dataclass(frozen=True)
class TokenRules:
    """Which tokens a beam may write next."""

    banned: Tensor  # ids that are never written
    space: int  # the piece that is only a space
    tokenizer: Tokenizer | None = None  # with it, byte pieces must spell valid UTF-8

    def apply(self, log_probs: Tensor, written: Tensor, at_cap: Tensor | None) -> None:
        """Rule tokens out in place. The other tokens keep the model's own scores.

        `log_probs` is (sentences, beams, vocabulary), and `at_cap` lists the sentences that must
        end now. `written`, (sentences, beams, steps), is on the host.
        """
        log_probs.index_fill_(2, self.banned, -math.inf)
        # A translation is never empty: it has text in its first token, or else in its second.
        if written.size(2) == 0:
            log_probs[:, :, EOS] = -math.inf
        elif written.size(2) == 1:
            self._want_text_after_a_space(log_probs, written)
        ends = None if at_cap is None else log_probs[at_cap, :, EOS]
        if written.size(2) > 1:  # later, the length cap may still end a beam after a space
            self._want_text_after_a_space(log_probs, written)
        if self.tokenizer and self.tokenizer.has_bytes:
            _keep_utf8_valid(log_probs, written, self.tokenizer)
        if at_cap is not None and ends is not None:
            log_probs.index_fill_(0, at_cap, -math.inf)
            log_probs[at_cap, :, EOS] = ends

    def _want_text_after_a_space(self, log_probs: Tensor, written: Tensor) -> None:
        if (after_a_space := written[:, :, -1] == self.space).any():
            for token in (EOS, self.space):
                log_probs[:, :, token].masked_fill_(after_a_space.to(log_probs.device), -math.inf)


def _keep_utf8_valid(log_probs: Tensor, written: Tensor, tokenizer: Tokenizer) -> None:
    """A beam inside a character must go on with its bytes, and no other beam may write those."""
    high = tokenizer.high_bytes
    inside = []
    last = written.select(2, -1).tolist() if written.size(2) else []
    for row in (row for row, tokens in enumerate(last) if min(tokens) < high.stop):
        for beam in (beam for beam, token in enumerate(last[row]) if token in high):  # it is rare
            if allowed := tokenizer.next_bytes(written[row, beam, -3:].tolist()):
                place = row, beam, slice(allowed.start, allowed.stop)
                inside.append((place, log_probs[place].clone()))
    log_probs[:, :, high.start : high.start + 64] = -math.inf
    for place, scores in inside:
        log_probs[place[:2]] = -math.inf
        log_probs[place] = scores


class Finished:
    """One sentence's best finished hypotheses. No two of them decode to the same text."""

    def __init__(self, query: Query, options: Options, is_greedy: bool, decode: Decode) -> None:
        self.query = query
        self.cap = query.length_cap(options)
        self.alpha = options.length_penalty
        self.is_greedy = is_greedy
        self.wanted = 1 if is_greedy else options.n_best
        self.decode = decode
        self.hypotheses: list[Hypothesis] = []
        self.ended: list[tuple[list[int], float]] = []
        self.score_to_beat = -math.inf

    def add(self, ids: list[int], log_probability: float) -> None:
        self.ended.append((ids, log_probability))
        hypothesis = Hypothesis.scored(ids, log_probability, self.alpha)
        if hypothesis.score > self.score_to_beat:
            self.hypotheses = best_first([*self.hypotheses, hypothesis], self.wanted, self.decode)
            if len(self.hypotheses) == self.wanted:
                self.score_to_beat = self.hypotheses[-1].score

    def could_lose_to(self, live_log_probability: float) -> bool:
        """Whether a live beam would win if it ran on to the length cap at no further cost."""
        if self.is_greedy and self.hypotheses:
            return False  # greedy search stops at its first EOS
        return live_log_probability / length_penalty(self.cap + 1, self.alpha) > self.score_to_beat


def beam_search(
    state: DecodingState,
    selection: Selection,
    queries: Sequence[Query],
    options: Options,
    rules: TokenRules,
    decode: Decode = tuple,
) -> list[list[Hypothesis]]:
    """Each sentence's `n_best` hypotheses, best first.

    The written tokens stay on the host, so a step waits for the device only to fetch its choice.
    """
    beams = selection.beams
    device = rules.banned.device
    results = [Finished(query, options, beams == 1, decode) for query in queries]
    open_results = results  # one for each row of the tensors below
    last_tokens = torch.full((len(results), beams), BOS, device=device)
    written = torch.empty(len(results), beams, 0, dtype=torch.long)
    totals = torch.full((len(results), beams), -math.inf, device=device)
    totals[:, 0] = 0  # all beams start alike, so only one is live

    while True:
        capped = [row for row, result in enumerate(open_results) if result.cap == written.size(2)]
        at_cap = torch.tensor(capped, device=device) if capped else None
        log_probs = state.step(last_tokens)
        open_beams = Beams([result.query for result in open_results], written, selection.wanted)
        for rule in RULES:
            rule(log_probs, open_beams, options)
        rules.apply(log_probs, written, at_cap)

        choice = selection.choose(totals, log_probs)
        totals, parents, last_tokens = choice.live
        ending, live = choice if log_probs.is_cpu else choice.on_host()
        _collect_ended(open_results, written, ending)
        written = written.take_along_dim(live.parents[:, :, None], dim=1)
        written = torch.cat([written, live.tokens[:, :, None]], dim=2)

        best_live = live.totals.amax(dim=1).tolist()
        rows = [
            row for row, result in enumerate(open_results) if result.could_lose_to(best_live[row])
        ]
        if not rows:
            return [with_runners_up(result.hypotheses, result.ended) for result in results]
        kept = None
        if len(rows) < len(open_results):
            on_host = torch.tensor(rows)
            kept = on_host.to(device)
            open_results = [open_results[row] for row in rows]
            totals = totals[kept]
            parents = parents[kept]
            written = written[on_host]
            last_tokens = last_tokens[kept]
            selection.keep(kept)
        state.reorder(kept, parents)


def _collect_ended(results: Sequence[Finished], written: Tensor, ending: Candidates) -> None:
    rows, places = ((ending.tokens == EOS) & ending.totals.isfinite()).nonzero(as_tuple=True)
    ended = written[rows, ending.parents[rows, places]]
    totals = ending.totals[rows, places]
    for row, ids, total in zip(rows.tolist(), ended.tolist(), totals.tolist(), strict=True):
        results[row].add(ids, total)
