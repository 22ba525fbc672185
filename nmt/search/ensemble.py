"""Several models that write one translation, by the mean of their probabilities."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from nmt.models.interface import DecodingState


class EnsembleState:
    def __init__(self, states: Sequence[DecodingState]) -> None:
        self.states = states

    def step(self, tokens: Tensor) -> Tensor:
        return log_of_mean([state.step(tokens) for state in self.states])

    def reorder(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        for state in self.states:
            state.reorder(kept_sentences, parents)


def log_of_mean(log_probs: list[Tensor]) -> Tensor:
    if len(log_probs) == 1:
        return log_probs[0]
    return torch.stack(log_probs).logsumexp(dim=0) - math.log(len(log_probs))
