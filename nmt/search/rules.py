"""The search options that change a step's log-probabilities. Each is one function in `RULES`."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from nmt.config.options import SearchOptions
from nmt.search.query import Query
from nmt.text.tokenizer import EOS, PAD


class Beams(NamedTuple):
    """The unfinished sentences at one step of a search."""

    queries: Sequence[Query]
    written: Tensor  # (sentences, beams, steps), on the host and without BOS
    wanted: Tensor | None  # (sentences, beams, n): the tokens that a glossary's terms need next


# It changes `log_probs`, (sentences, beams, vocabulary), in place.
Rule = Callable[[Tensor, Beams, SearchOptions], None]


def block_repeats(log_probs: Tensor, beams: Beams, options: SearchOptions) -> None:
    """Rule out each token that would complete an n-gram that its beam already holds."""
    size = options.no_repeat_ngram
    steps = beams.written.size(2)
    if not size or steps < size:
        return
    written = beams.written.to(log_probs.device)
    ngrams = written.unfold(2, size, 1)  # (sentences, beams, n-grams, size)
    repeats = (ngrams[..., :-1] == written[:, :, None, steps - size + 1 :]).all(dim=3)
    if beams.wanted is not None:
        repeats &= (ngrams[..., -1:] != beams.wanted[:, :, None]).all(dim=3)
    log_probs.scatter_(2, ngrams[..., -1].masked_fill(~repeats, PAD), -math.inf)


def block_early_ends(log_probs: Tensor, beams: Beams, options: SearchOptions) -> None:
    if not options.min_length_ratio:
        return
    steps = beams.written.size(2)
    early = [row for row, query in enumerate(beams.queries) if steps < query.min_length(options)]
    if early:
        log_probs[:, :, EOS].index_fill_(0, torch.tensor(early, device=log_probs.device), -math.inf)


RULES: list[Rule] = [block_repeats, block_early_ends]
