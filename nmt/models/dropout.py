"""Dropout that is cheap on a CPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_LEVELS = 2**16


class Dropout(nn.Module):
    """Torch's CPU dropout draws a number for each element. One 64-bit draw serves four here."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return x
        if x.device.type != "cpu":
            return functional.dropout(x, self.rate)
        bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: x.numel()].view(x.shape)
        dropped_levels = min(round(self.rate * _LEVELS), _LEVELS - 1)
        kept = draws.ge_(dropped_levels - _LEVELS // 2)
        return x * kept.float().mul_(_LEVELS / (_LEVELS - dropped_levels))
