"""What training and search need from a model."""

from abc import ABC, abstractmethod
from typing import Protocol

from torch import Tensor, nn

from nmt.batch import Packed


class DecodingState(Protocol):
    """What a model remembers while it writes several beams for each of several sentences."""

    def step(self, tokens: Tensor) -> Tensor:
        """Take each beam's last token, (sentences, beams), and predict its next.

        Returns fp32 log-probabilities, (sentences, beams, vocabulary).
        """

    def reorder(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        """Keep these sentences (None: all), then let each beam continue one of its sentence's.

        `parents` is (kept sentences, beams).
        """


class TranslationModel(nn.Module, ABC):
    @abstractmethod
    def forward(self, source: Packed, decoder_input: Packed) -> Tensor:
        """The hidden states that predict each target token, (target tokens, width)."""

    @property
    @abstractmethod
    def output_weight(self) -> Tensor:
        """The matrix from hidden states to logits, (vocabulary, width)."""

    @abstractmethod
    def start(self, source: Packed) -> DecodingState:
        """Encode the source, ready to decode."""

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())
