"""A sampled softmax (Jean and others, 2015): a batch is scored against a part of the vocabulary.

That part is the batch's own targets, and a sample of the other tokens. Each sampled token's logit
is raised by -log of its chance, so that it also stands for those that were not drawn.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from nmt.models.base import LinearHead
from nmt.models.cpu import GENERATOR

_MULTIPLE = 128  # of the number of tokens, since oneDNN compiles a kernel for each shape


@dataclass(frozen=True)
class SampledSoftmax:
    counts: Tensor  # (vocabulary,) how often each token is a target; at least 1
    samples: int

    def __call__(self, head: LinearHead, targets: Tensor) -> tuple[LinearHead, Tensor]:
        """A head with only the chosen rows, and the targets' places among those."""
        own = targets.unique()
        size = -(-(len(own) + self.samples) // _MULTIPLE) * _MULTIPLE
        if size >= len(self.counts):
            return head, targets
        # Priority sampling (Duffield and others, 2007) draws a fixed number, with known chances.
        weights = self.counts.to(targets.device).sqrt().index_fill_(0, own, torch.inf)
        draws = torch.empty_like(weights).uniform_(generator=GENERATOR.get())
        keys, tokens = (draws / weights).topk(size + 1, largest=False)
        tokens = tokens[:-1].sort().values
        correction = -(weights[tokens] * keys[-1]).clamp(max=1).log()
        bias = correction if head.bias is None else head.bias.index_select(0, tokens) + correction
        places = torch.searchsorted(tokens, targets)
        return LinearHead(head.weight.index_select(0, tokens), bias), places
