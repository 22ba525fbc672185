"""How a query scores a key. Each score is built from the number of heads and their size.

A dot product only says what to multiply, and `attention.attention` does the rest. Any other score
has `forward(q, k)`, which gives (sentences, heads, queries, keys).
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

_MAX_PAIR_NUMBERS = 2**22


class DotProduct(nn.Module):
    """The score q·k, times a constant."""

    def __init__(self, scale: float, formula: str) -> None:
        super().__init__()
        self.scale = scale
        self._formula = formula

    def formula(self, head: int) -> str:
        return self._formula

    def transform(self, q: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
        """The two vectors to multiply. A subclass changes them to make another score."""
        return q, k


class ScaledDot(DotProduct):
    """The paper's score."""

    def __init__(self, heads: int, d_k: int) -> None:
        super().__init__(1 / math.sqrt(d_k), f"q·k / √{d_k}")


class Dot(DotProduct):
    def __init__(self, heads: int, d_k: int) -> None:
        super().__init__(1.0, "q·k")


class Cosine(DotProduct):
    """The score β cos(q, k), from the Neural Turing Machine (Graves and others, 2014)."""

    def __init__(self, heads: int, d_k: int) -> None:
        super().__init__(scale=1.0, formula="β cos(q, k)")
        # Each head learns its β. It starts at √d_k, which gives the spread of scaled dot products.
        self.log_sharpness = nn.Parameter(torch.full((heads,), math.log(math.sqrt(d_k))))

    def formula(self, head: int) -> str:
        return f"{self._formula}, β = {self.log_sharpness[head].exp():.2f}"

    def transform(self, q: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
        sharpness = self.log_sharpness.exp()[:, None, None]
        unit_q = normalize(q.float(), dim=-1)
        unit_k = normalize(k.float(), dim=-1)
        return (sharpness * unit_q).to(q.dtype), unit_k.to(k.dtype)


class Additive(nn.Module):
    """The score wᵀtanh(q + k), a small network for each pair (Bahdanau and others, 2015)."""

    def __init__(self, heads: int, d_k: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(heads * d_k) / math.sqrt(d_k))

    def formula(self, head: int) -> str:
        return "wᵀtanh(q + k)"

    def forward(self, q: Tensor, k: Tensor) -> Tensor:
        if torch.compiler.is_compiling():  # the number of parts would be fixed in the graph
            return self._scores(q, k)
        # A few queries at a time, because all the pairs of a long batch would take gigabytes.
        parts = q.split(max(1, _MAX_PAIR_NUMBERS // k.numel()), dim=2)
        return torch.cat([self._scores(part, k) for part in parts], dim=2)

    def _scores(self, q: Tensor, k: Tensor) -> Tensor:
        pairs = (q[:, :, :, None] + k[:, :, None]).tanh_()  # (sentences, heads, queries, keys, d_k)
        scores = pairs.flatten(2, 3) @ self.weight.view(q.size(1), -1, 1)
        return scores.view(pairs.shape[:-1])
