"""A linear layer that avoids two slow cases of a CPU: few rows, and ever new shapes in bf16."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_FEW_ROWS, _LARGE_WEIGHT = 32, 2**16
_ROW_MULTIPLE = 64


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """xWᵀ + b. On a CPU, a few rows use only one thread unless the product is turned around."""
    if x.is_cpu and x.size(0) <= _FEW_ROWS and weight.numel() >= _LARGE_WEIGHT:
        turned = weight @ x.T if bias is None else torch.addmm(bias[:, None], weight, x.T)
        return turned.T.contiguous()
    if x.is_cpu and torch.is_autocast_enabled("cpu"):
        rows = with_round_rows(x.to(torch.get_autocast_dtype("cpu")))
        return functional.linear(rows, weight, bias)[: len(x)]
    return functional.linear(x, weight, bias)


def with_round_rows(x: Tensor) -> Tensor:
    """Add rows of zeros. In half precision, a CPU compiles and keeps a kernel for each shape."""
    return functional.pad(x, (0, 0, 0, -len(x) % _ROW_MULTIPLE))


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)
