"""A linear layer that stays quick on the few rows of a single sentence's beams."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_FEW_ROWS, _LARGE_WEIGHT = 32, 2**16


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """xWᵀ + b. On a CPU, a few rows use only one thread unless the product is turned around."""
    if x.is_cpu and x.size(0) <= _FEW_ROWS and weight.numel() >= _LARGE_WEIGHT:
        turned = weight @ x.T if bias is None else torch.addmm(bias[:, None], weight, x.T)
        return turned.T.contiguous()
    return functional.linear(x, weight, bias)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)
