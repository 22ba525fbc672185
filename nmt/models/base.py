"""What training and search need from a model."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

from torch import Tensor, nn

from nmt.data.batch import Packed
from nmt.models.cpu import linear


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


class OutputHead(Protocol):
    def __call__(self, hidden: Tensor, /) -> Tensor:
        """Hidden states, (..., width), to logits, (..., vocabulary)."""


class LinearHead(NamedTuple):
    """An output head that is one matrix. The loss can fuse such a head with its softmax."""

    weight: Tensor  # (vocabulary, width)

    def __call__(self, hidden: Tensor) -> Tensor:
        return linear(hidden, self.weight)


class TranslationModel(nn.Module, ABC):
    @abstractmethod
    def forward(self, source: Packed, decoder_input: Packed) -> Tensor:
        """The hidden states that predict each target token, (target tokens, width)."""

    @property
    @abstractmethod
    def output_head(self) -> OutputHead:
        """Training, search and scoring all get their logits from this."""

    @abstractmethod
    def start(self, source: Packed) -> DecodingState:
        """Encode the source, ready to decode one token at a time."""

    @property
    def layers(self) -> list[nn.Module]:
        """The modules that training may compile. Each takes the residual stream first.

        A model that names any must accept rows of padding in a `Packed`.
        """
        return []

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())
