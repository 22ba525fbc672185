"""Which tokens a beam may write next."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from nmt.tokenizer import EOS, PAD


@dataclass(frozen=True)
class TokenRules:
    banned: Tensor  # ids that are never written
    space: int  # the piece that holds no text

    def apply(self, log_probs: Tensor, written: Tensor, at_cap: Tensor | None) -> None:
        """Rule tokens out in place. The others keep the model's own scores.

        `log_probs` is (sentences, beams, vocabulary), `written` (sentences, beams, steps), and
        `at_cap` lists the sentences that must end now.
        """
        log_probs.index_fill_(2, self.banned, -math.inf)
        # A translation is never empty: it has text in its first token, or else in its second.
        if written.size(2) == 0:
            log_probs[:, :, EOS] = -math.inf
        elif written.size(2) == 1:
            for token in (EOS, self.space):
                log_probs[:, :, token].masked_fill_(written[:, :, 0] == self.space, -math.inf)
        if at_cap is not None:
            only_end = torch.full_like(log_probs[at_cap], -math.inf)
            only_end[:, :, EOS] = log_probs[at_cap, :, EOS]
            log_probs[at_cap] = only_end


def block_repeats(log_probs: Tensor, written: Tensor, size: int, spared: Tensor | None) -> None:
    """Rule out, in place, each token that would complete an n-gram that its beam already holds."""
    steps = written.size(2)
    if steps < size:
        return
    ngrams = written.unfold(2, size, 1)  # (sentences, beams, n-grams, size)
    repeats = (ngrams[..., :-1] == written[:, :, None, steps - size + 1 :]).all(dim=3)
    if spared is not None:
        repeats &= (ngrams[..., -1:] != spared[:, :, None]).all(dim=3)
    log_probs.scatter_(2, ngrams[..., -1].masked_fill(~repeats, PAD), -math.inf)
