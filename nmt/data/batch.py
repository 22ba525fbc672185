"""A batch of sentences packed end to end, so that only attention ever computes on padding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nmt.text.tokenizer import BOS, EOS


@dataclass(frozen=True)
class Packed:
    """Token ids without padding, and the indices that attention needs to add and remove it.

    The indices are computed on the host, because selecting by a boolean mask would stall a GPU.
    """

    ids: Tensor  # (tokens,)
    positions: Tensor  # (tokens,) each token's place in its sentence
    # (tokens,) each token's place in the flattened padded view; None if every place has a row
    slots: Tensor | None
    is_token: Tensor  # (sentences, longest) false on padding

    @classmethod
    def from_flat(cls, ids: NDArray[np.integer], lengths: NDArray[np.integer]) -> "Packed":
        is_token = np.arange(lengths.max()) < lengths[:, None]
        slots = np.flatnonzero(is_token)
        arrays = ids.astype(np.int64), slots % is_token.shape[1], slots, is_token
        return cls(*map(torch.from_numpy, arrays))

    @classmethod
    def from_sentences(cls, sentences: Sequence[Sequence[int]]) -> "Packed":
        """Pack the sentences, ending each with EOS."""
        ids = [token for sentence in sentences for token in (*sentence, EOS)]
        return cls.from_flat(np.array(ids), np.array([len(sentence) + 1 for sentence in sentences]))

    @classmethod
    def from_beams(cls, tokens: Tensor, position: int) -> "Packed":
        """One step of a search, (sentences, beams). A sentence's beams are packed as its tokens."""
        ids = tokens.flatten()
        is_token = torch.ones_like(tokens, dtype=torch.bool)
        return cls(ids, torch.full_like(ids, position), None, is_token)

    @classmethod
    def from_rows(cls, ids: Tensor) -> "Packed":
        """Sentences of equal length, (sentences, length)."""
        positions = torch.arange(ids.size(1), device=ids.device).repeat(len(ids))
        return cls(ids.flatten(), positions, None, torch.ones_like(ids, dtype=torch.bool))

    def pad(self, x: Tensor) -> Tensor:
        """Packed (tokens, ...) to (sentences, longest, ...), with zeros on padding."""
        if self.slots is not None:
            x = x.new_zeros(self.is_token.numel(), *x.shape[1:]).index_copy_(0, self.slots, x)
        return x.view(*self.is_token.shape, *x.shape[1:])

    def unpad(self, x: Tensor) -> Tensor:
        """Padded (sentences, longest, ...) to (tokens, ...)."""
        x = x.flatten(0, 1)
        return x if self.slots is None else x.index_select(0, self.slots)

    def select(self, sentences: Tensor) -> "Packed":
        """These sentences, which may repeat. On a GPU this waits for the device."""
        is_token = self.is_token[sentences]
        slots = is_token.flatten().nonzero()[:, 0]
        ids = self.pad(self.ids)[sentences].flatten()[slots]
        return Packed(ids, slots % is_token.size(1), slots, is_token)

    def map(self, change: Callable[[Tensor], Tensor]) -> "Packed":
        slots = None if self.slots is None else change(self.slots)
        return Packed(change(self.ids), change(self.positions), slots, change(self.is_token))

    def to(self, device: torch.device) -> "Packed":
        # Only CUDA keeps the source's memory alive until the copy is done.
        return self.map(lambda tensor: tensor.to(device, non_blocking=device.type == "cuda"))


@dataclass(frozen=True)
class Batch:
    """Sentence pairs, each side ending in EOS."""

    source: Packed
    target: Packed

    @property
    def decoder_input(self) -> Packed:
        """Teacher forcing: the target, shifted one place to the right and starting with BOS."""
        shifted = self.target.ids.roll(1).masked_fill(self.target.positions == 0, BOS)
        return replace(self.target, ids=shifted)

    @property
    def target_tokens(self) -> int:
        return len(self.target.ids)

    def map(self, change: Callable[[Tensor], Tensor]) -> "Batch":
        return Batch(self.source.map(change), self.target.map(change))

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.source.to(device), self.target.to(device))
