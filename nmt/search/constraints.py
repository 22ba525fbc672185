"""Constrained beam search, by the dynamic beam allocation of Post and Vilar (2018).

A forced phrase is unlikely, so a beam that has written it would lose to one that puts it off. Beams
therefore compete only within a bank: those with equally many required tokens left.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from nmt.config.options import Options
from nmt.search.query import Phrase, Query
from nmt.search.selection import Candidates, Choice, Selection, best_candidates
from nmt.text.tokenizer import EOS, PAD

_NO_PHRASE = Phrase([PAD], [PAD], ends_word=False, count=0)


def beam_width(query: Query, options: Options) -> int:
    """One more beam for each bank that the phrases add."""
    return options.beam + query.required_tokens


class Constrained(Selection):
    """Keeps beams until they hold their phrases. A phrase has a second form to open a sentence."""

    wanted: Tensor

    def __init__(self, queries: Sequence[Query], options: Options, continues_word: Tensor) -> None:
        """`continues_word` is (vocabulary,), true for the tokens that start with a letter."""
        most = max(len(query.phrases) for query in queries)
        rows = [[*query.phrases, *[_NO_PHRASE] * (most - len(query.phrases))] for query in queries]
        forms = [ids for row in rows for phrase in row for ids in (phrase.ids, phrase.opening_ids)]
        longest = max(map(len, forms))
        widths = [beam_width(query, options) for query in queries]

        def tensor(values: Sequence[object]) -> Tensor:
            return torch.tensor(values, device=continues_word.device)

        self.beams = max(widths)
        self.free_tokens = options.beam + 1
        self.continues_word = continues_word
        self.widths = tensor(widths)
        self.is_first_step = True
        padded = [ids + [PAD] * (longest - len(ids)) for ids in forms]
        self.forms = tensor(padded).view(len(rows), most, 2, -1)  # (sentences, phrases, 2, longest)
        self.ends_word = tensor([[phrase.ends_word for phrase in row] for row in rows])
        self.floors = tensor([query.least_log_probability for query in queries])
        counts = tensor([[phrase.count for phrase in row] for row in rows])
        # For each beam: how often it has yet to write each phrase, (sentences, beams, phrases);
        # how many tokens of each form it ends in; and whether it has just ended a word.
        self.owed = counts[:, None].repeat(1, self.beams, 1)
        self.written = self.owed.new_zeros(*self.owed.shape, 2)
        self.after_word = torch.zeros_like(self.owed[:, :, 0], dtype=torch.bool)
        self._find_wanted()

    def choose(self, totals: Tensor, log_probs: Tensor) -> Choice:
        log_probs[:, :, EOS].masked_fill_(self.owed.any(dim=2), -math.inf)
        log_probs[self.after_word] += torch.where(self.continues_word, -math.inf, 0.0)
        tokens = self._candidate_tokens(log_probs)  # (sentences, beams, candidates)
        totals = totals[:, :, None] + log_probs.gather(2, tokens)
        totals[:, :, 1:].masked_fill_(tokens[:, :, 1:] == tokens[:, :, :-1], -math.inf)
        totals.masked_fill_(totals < self.floors[:, None, None], -math.inf)
        owed, written, after_word, banks = (
            tensor.flatten(1, 2) for tensor in self._advanced(tokens)
        )
        parents = torch.arange(self.beams, device=tokens.device).repeat_interleave(tokens.size(2))
        every = Candidates(totals.flatten(1), parents.expand(len(totals), -1), tokens.flatten(1))

        live_totals = every.totals.masked_fill(every.tokens == EOS, -math.inf)
        places = _round_robin(live_totals, banks)[:, : self.beams]
        rows = torch.arange(len(places), device=places.device)[:, None]
        is_spare = torch.arange(self.beams, device=places.device) >= self.widths[:, None]
        live = Candidates(
            live_totals[rows, places].masked_fill(is_spare, -math.inf),
            every.parents[rows, places],
            every.tokens[rows, places],
        )
        self.owed = owed[rows, places]
        self.written = written[rows, places]
        self.after_word = after_word[rows, places]
        self.is_first_step = False
        self._find_wanted()
        return Choice(every, live)

    def keep(self, sentences: Tensor) -> None:
        fixed = "widths", "floors", "forms", "ends_word"
        for name in (*fixed, "owed", "written", "after_word", "wanted"):
            setattr(self, name, getattr(self, name)[sentences])

    def _find_wanted(self) -> None:
        """Set the token that would continue each form of each phrase, or PAD if there is none."""
        wanted = self.forms[:, None].take_along_dim(self.written[..., None], dim=4)[..., 0]
        is_open = (self.owed > 0)[..., None].repeat(1, 1, 1, 2)
        is_open[..., 1] &= (self.written[..., 1] > 0) | self.is_first_step
        self.wanted = wanted.masked_fill(~is_open, PAD).flatten(2)

    def _candidate_tokens(self, log_probs: Tensor) -> Tensor:
        """Each beam's likeliest tokens and its wanted ones, sorted so that repeats are adjacent."""
        each_alone = log_probs.flatten(0, 1)[:, None]
        count = min(self.free_tokens, log_probs.size(2))
        free = best_candidates(each_alone.new_zeros(len(each_alone), 1), each_alone, count).tokens
        return torch.cat([free.unflatten(0, (-1, self.beams)), self.wanted], dim=2).sort().values

    def _advanced(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The state and the bank after each candidate, (sentences, beams, candidates, ...)."""
        forms = self.forms[:, None, None]
        tokens = tokens[..., None, None]
        lengths = (forms != PAD).sum(dim=-1)
        owed = self.owed[:, :, None]
        goes_on = tokens == self.wanted.view_as(self.written)[:, :, None]
        written = torch.where(goes_on & (owed > 0)[..., None], self.written[:, :, None] + 1, 0)
        starts_again = (tokens[..., 0] == forms[..., 0, 0]) & (owed > 0)
        written[..., 0].clamp_(min=starts_again.long())
        is_whole = (written == lengths).any(dim=-1) & (owed > 0)
        owed = owed - is_whole.long()
        written = written.masked_fill(is_whole[..., None], 0)
        under_way = written.amax(dim=-1).minimum(lengths[..., 0] - 1).amax(dim=-1).clamp(min=0)
        banks = (owed * lengths[..., 0]).sum(dim=-1) - under_way
        return owed, written, (is_whole & self.ends_word[:, None, None]).any(dim=-1), banks


def _round_robin(totals: Tensor, banks: Tensor) -> Tensor:
    """The candidates' places: each bank's best, then each one's second best, and so on."""
    by_total = totals.argsort(dim=1, descending=True, stable=True)
    sorted_banks, by_bank = banks.gather(1, by_total).sort(dim=1, stable=True)
    order = by_total.gather(1, by_bank)
    count = totals.size(1)
    bank_starts = torch.searchsorted(sorted_banks, sorted_banks)
    ranks = torch.arange(count, device=order.device) - bank_starts
    ranks.masked_fill_(~totals.gather(1, order).isfinite(), count)
    return order.gather(1, ranks.argsort(dim=1, stable=True))
