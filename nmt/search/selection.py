"""How a search picks the next tokens. This is the part of it that can be replaced."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor

from nmt.search.top_k import Candidates, best_candidates
from nmt.tokenizer import EOS


class Choice(NamedTuple):
    ending: Candidates  # those whose token is EOS, and whose total is finite, have ended
    live: Candidates  # (sentences, beams)


class Selection(ABC):
    beams: int
    # Tokens, (sentences, beams, any), that stay open to a beam even where they repeat an n-gram.
    wanted: Tensor | None = None

    @abstractmethod
    def choose(self, totals: Tensor, log_probs: Tensor) -> Choice:
        """From each beam's total, (sentences, beams), and its next token's log-probabilities."""

    @abstractmethod
    def keep(self, sentences: Tensor) -> None:
        """Go on with only these sentences."""


class Likeliest(Selection):
    """Beam search. With one beam it is greedy search."""

    def __init__(self, beams: int) -> None:
        self.beams = beams

    def choose(self, totals: Tensor, log_probs: Tensor) -> Choice:
        # Each beam can end once, so twice as many candidates always leave a full beam.
        totals, parents, tokens = best_candidates(totals, log_probs, 2 * self.beams)
        ending = Candidates(totals[:, : self.beams], parents, tokens[:, : self.beams])
        totals, places = totals.masked_fill(tokens == EOS, -math.inf).topk(self.beams)
        return Choice(
            ending, Candidates(totals, parents.gather(1, places), tokens.gather(1, places))
        )

    def keep(self, sentences: Tensor) -> None:
        """It remembers nothing about a sentence."""
