"""T5's relative positions (Raffel and others, 2020): a learnt bias on the scores, by distance."""

import math

import torch
from torch import Tensor, nn

from nmt.config.architectures import TransformerSettings
from nmt.models.attention import KeyValues, Kind, Masking
from nmt.models.cpu import FastAttention


class RelativeAttention(FastAttention):
    def __init__(self, kind: Kind, score: nn.Module, shape: TransformerSettings) -> None:
        super().__init__(kind, score, shape.attention_dropout)
        self.longest = shape.relative_distance
        self.position_bias = nn.Parameter(torch.zeros(shape.relative_buckets, shape.heads))

    def mask(self, q: Tensor, seen: KeyValues, masking: Masking) -> Tensor:
        places = torch.arange(seen.keys.size(2), device=q.device)
        if self.kind == "decoder" and not masking.causal:
            # In a search, the queries are one step's beams, and the keys are every step's.
            steps = places // q.size(2)
            ahead = (steps - steps[-1])[None]
        else:
            ahead = places - places[:, None]
        bias = self.position_bias[self.buckets(ahead)].permute(2, 0, 1)  # (heads, queries, keys)
        return torch.where(masking.mask(seen), bias[None], -math.inf).to(q.dtype)

    def buckets(self, ahead: Tensor) -> Tensor:
        """Half of a side's buckets hold one distance each. The others widen up to `longest`."""
        count = len(self.position_bias) // (2 if self.kind == "encoder" else 1)
        exact = count // 2
        distance = ahead.abs()
        share = (distance.clamp(min=exact) / exact).log() / math.log(self.longest / exact)
        far = (exact + (share * (count - exact)).long()).clamp(max=count - 1)
        bucket = torch.where(distance < exact, distance, far)
        return bucket + count * (ahead > 0) if self.kind == "encoder" else bucket


def share_position_biases(model: nn.Module) -> None:
    """All layers of a side use the bias of its first layer."""
    firsts: dict[Kind, RelativeAttention] = {}
    for module in model.modules():
        if isinstance(module, RelativeAttention):
            module.position_bias = firsts.setdefault(module.kind, module).position_bias
