"""What training and search need from a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol

from torch import Tensor, nn

from nmt.data.batch import Batch, Packed
from nmt.models.cpu import linear
from nmt.models.decoding import DecodingState, PrefixState

Start = Callable[[Packed], DecodingState]


class OutputHead(Protocol):
    def __call__(self, hidden: Tensor, /) -> Tensor:
        """Hidden states, (..., width), to logits, (..., vocabulary)."""


class LinearHead(NamedTuple):
    """An output head that is one matrix. The loss can fuse such a head with its softmax."""

    weight: Tensor  # (vocabulary, width)
    bias: Tensor | None = None

    def __call__(self, hidden: Tensor, /) -> Tensor:
        return linear(hidden, self.weight, self.bias)


class TranslationModel(nn.Module, ABC):
    """A model needs only `forward`. The other members can make it faster."""

    @abstractmethod
    def forward(self, source: Packed, decoder_input: Packed) -> Tensor:
        """A row for each target token, which `output_head` turns into that token's logits."""

    @property
    def output_head(self) -> OutputHead:
        """Training, search and scoring all get their logits from this."""
        return lambda logits: logits

    def logits(self, batch: Batch) -> Tensor:
        """Teacher forcing: the logits for `batch.target.ids`, (tokens, vocabulary), in fp32."""
        return self.output_head(self(batch.source, batch.decoder_input)).float()

    def start(self, source: Packed) -> DecodingState:
        """Get ready to decode one token at a time."""
        return self.start_by_forward(source)

    def start_by_forward(self, source: Packed) -> DecodingState:
        """Decode by running the whole model at each step."""

        def hidden_states(sentences: Tensor, prefixes: Packed) -> Tensor:
            return self(source.select(sentences), prefixes)

        return PrefixState(source, hidden_states, self.output_head)

    @property
    def ways_to_decode(self) -> list[Start]:
        """Fastest first. A search takes the first that agrees with `forward`."""
        return [self.start, self.start_by_forward]

    @property
    def layers(self) -> list[nn.Module]:
        """The modules that training may compile. Each takes the residual stream first.

        A model that names any must accept rows of padding in a `Packed`.
        """
        return []

    def count_parameters(self, *, trained: bool = False) -> int:
        return sum(each.numel() for each in self.parameters() if each.requires_grad or not trained)
