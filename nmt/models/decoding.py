"""Decoding one token at a time: what a search needs from a model, and the plain way to give it."""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor

from nmt.data.batch import Packed


class DecodingState(Protocol):
    """What a model remembers while it writes several beams for each of several sentences."""

    def step(self, tokens: Tensor) -> Tensor:
        """Take each beam's last token, (sentences, beams), and predict its next.

        Returns fp32 log-probabilities, (sentences, beams, vocabulary).
        """

    def reorder(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        """Keep only these sentences, or all with None. Then let each beam continue its parent.

        `parents` is (kept sentences, beams), and indexes the beams of the same sentence.
        """


class PrefixState:
    """Remembers only the tokens so far, and computes them all again at each step."""

    def __init__(
        self,
        source: Packed,
        hidden_states: Callable[[Tensor, Packed], Tensor],
        output_head: Callable[[Tensor], Tensor],
    ) -> None:
        """`hidden_states` takes the number of each prefix's source sentence, and the prefixes."""
        self.hidden_states = hidden_states
        self.output_head = output_head
        self.sentences = torch.arange(len(source.is_token), device=source.ids.device)
        self.prefixes: Tensor | None = None  # (sentences, beams, steps)

    def step(self, tokens: Tensor) -> Tensor:
        earlier = [] if self.prefixes is None else [self.prefixes]
        self.prefixes = torch.cat([*earlier, tokens[:, :, None]], dim=2)
        rows = Packed.from_rows(self.prefixes.flatten(0, 1))
        hidden = self.hidden_states(self.sentences.repeat_interleave(tokens.size(1)), rows)
        last = hidden.unflatten(0, self.prefixes.shape)[:, :, -1]
        return self.output_head(last).float().log_softmax(dim=-1)

    def reorder(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        assert self.prefixes is not None
        if kept_sentences is not None:
            self.sentences = self.sentences[kept_sentences]
            self.prefixes = self.prefixes[kept_sentences]
        self.prefixes = self.prefixes.take_along_dim(parents[:, :, None], dim=1)
