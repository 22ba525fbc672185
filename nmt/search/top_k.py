"""The best continuations of a sentence's beams, found without ranking the whole vocabulary."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

_COLUMNS = 128
# On fewer scores than this, one plain top-k is quicker than two small ones.
_FEW_SCORES = 50_000


class Candidates(NamedTuple):
    """Each is (sentences, count), best first."""

    totals: Tensor
    parents: Tensor
    tokens: Tensor


def best_candidates(totals: Tensor, log_probs: Tensor, count: int) -> Candidates:
    """The best sums of a beam's total, (sentences, beams), and a token's log-probability."""
    vocab_size = log_probs.size(2)
    if log_probs.numel() < _FEW_SCORES or vocab_size < 2 * _COLUMNS:
        best, places = (log_probs + totals[:, :, None]).flatten(1).topk(count)
        return Candidates(best, places // vocab_size, places % vocab_size)

    # Picture each beam's vocabulary in rows of 128. The best tokens lie in the best columns, and
    # a column's maximum is ten times cheaper to find than a top-k.
    _, places = (_column_maxima(log_probs) + totals[:, :, None]).flatten(1).topk(count)
    parents, columns = places[:, :, None] // _COLUMNS, places[:, :, None] % _COLUMNS
    tokens = columns + torch.arange(0, vocab_size, _COLUMNS, device=columns.device)
    members = parents * vocab_size + tokens.clamp(max=vocab_size - 1)  # (sentences, count, rows)
    parents, tokens = parents.expand_as(tokens).flatten(1), tokens.flatten(1)
    sums = log_probs.flatten(1).gather(1, members.flatten(1)) + totals.gather(1, parents)
    best, places = sums.masked_fill_(tokens >= vocab_size, -math.inf).topk(count)
    return Candidates(
        best, parents.gather(1, places), tokens.gather(1, places).clamp(max=vocab_size - 1)
    )


def _column_maxima(log_probs: Tensor) -> Tensor:
    """(sentences, beams, vocabulary) to (sentences, beams, columns)."""
    in_last_row = log_probs.size(2) % _COLUMNS
    full_rows, last_row = log_probs.split([log_probs.size(2) - in_last_row, in_last_row], dim=2)
    maxima = full_rows.unflatten(2, (-1, _COLUMNS)).amax(dim=2)
    maxima[:, :, :in_last_row].clamp_(min=last_row)
    return maxima
