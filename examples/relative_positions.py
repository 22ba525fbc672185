"""Relative positions as a learnt bias on the attention scores, as in T5 (Raffel and others, 2020).

nmt train --plugin examples/relative_positions.py model.positions=none \\
    model.attention=relative_positions.RelativeBias
"""

import math

import torch
from torch import nn


class RelativeBias(nn.Module):
    """The paper's score, plus a number for each head and each distance up to `reach`."""

    def __init__(self, heads, d_k, kind, reach=8):
        super().__init__()
        self.scale = 1 / math.sqrt(d_k)
        self.reach = reach
        self.bias = None
        if kind != "cross":  # a target's place says little about the source's
            # Each head starts by preferring near tokens, on one side more than the other.
            distances = torch.arange(-reach, reach + 1)
            centres = torch.linspace(-1.5, 1.5, heads)[:, None]
            self.bias = nn.Parameter(-0.5 * (distances - centres).abs())

    def forward(self, q, k):
        scores = q @ k.mT * self.scale  # (sentences, heads, queries, keys)
        if self.bias is None:
            return scores
        places = torch.arange(k.size(2), device=k.device)
        distances = places - places[: q.size(2), None]
        return scores + self.bias[:, distances.clamp(-self.reach, self.reach) + self.reach]
