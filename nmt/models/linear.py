"""A linear layer that avoids the slow cases of a CPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_FEW_ROWS, _LARGE_WEIGHT = 32, 2**16
# On AMD's CPUs, torch's usual library leaves AVX-512 idle, and oneDNN is twice as quick.
_ONEDNN_IS_QUICKER = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """xWᵀ + b."""
    if not x.is_cpu:
        return functional.linear(x, weight, bias)
    if x.dim() > 2:
        return linear(x.flatten(0, -2), weight, bias).unflatten(0, x.shape[:-1])
    if len(x) <= _FEW_ROWS:
        return _on_few_rows(x, weight, bias)
    if torch.is_autocast_enabled("cpu"):
        rows = with_round_rows(x.to(torch.get_autocast_dtype("cpu")))
        return functional.linear(rows, weight, bias)[: len(x)]
    if _ONEDNN_IS_QUICKER and x.dtype == torch.float32 and not torch.is_grad_enabled():
        product = torch.ops.mkldnn._linear_pointwise  # as torch.compile calls it
        return product(with_round_rows(x), weight, bias, "none", [], "")[: len(x)]
    return functional.linear(x, weight, bias)


def _on_few_rows(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """They use only one thread unless the product is turned around."""
    if weight.numel() < _LARGE_WEIGHT:
        return functional.linear(x, weight, bias)
    turned = weight @ x.T if bias is None else torch.addmm(bias[:, None], weight, x.T)
    return turned.T.contiguous()


def with_round_rows(x: Tensor) -> Tensor:
    """Add rows of zeros, since oneDNN, which also does half precision, compiles for each shape."""
    missing = -len(x) % (16 if len(x) < 512 else 64)
    return functional.pad(x, (0, 0, 0, missing)) if missing else x


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)
