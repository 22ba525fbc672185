"""Ways to score how well a query matches a key. Each is (sentences, heads, length, d_k)."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from nmt.config.architectures import ScoreName

_MAX_PAIR_NUMBERS = 2**22


class DotProduct(nn.Module):
    """q·k, times a constant. Torch's fused kernels can compute any score of this form."""

    def __init__(self, scale: float, formula: str) -> None:
        super().__init__()
        self.scale, self._formula = scale, formula

    def formula(self, head: int) -> str:
        return self._formula

    def transform(self, q: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
        return q, k

    def forward(self, q: Tensor, k: Tensor) -> Tensor:
        q, k = self.transform(q, k)
        # If the keys need a copy to be one stack of matrices, it is quicker before the transpose.
        return q @ k.flatten(0, 1).view(k.shape).mT * self.scale


class Cosine(DotProduct):
    """β cos(q, k), as a Neural Turing Machine addresses its memory (Graves and others, 2014)."""

    def __init__(self, heads: int, d_k: int) -> None:
        super().__init__(scale=1.0, formula="β cos(q, k)")
        # Each head learns its β. At √d_k, the scores are as spread as scaled dot products.
        self.log_sharpness = nn.Parameter(torch.full((heads,), math.log(math.sqrt(d_k))))

    def formula(self, head: int) -> str:
        return f"{self._formula}, β = {self.log_sharpness[head].exp():.2f}"

    def transform(self, q: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
        sharpness = self.log_sharpness.exp()[:, None, None]
        unit_q, unit_k = normalize(q.float(), dim=-1), normalize(k.float(), dim=-1)
        return (sharpness * unit_q).to(q.dtype), unit_k.to(k.dtype)


class Additive(nn.Module):
    """wᵀtanh(q + k): a small network for each pair (Bahdanau and others, 2015)."""

    def __init__(self, heads: int, d_k: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(heads * d_k) / math.sqrt(d_k))

    def formula(self, head: int) -> str:
        return "wᵀtanh(q + k)"

    def forward(self, q: Tensor, k: Tensor) -> Tensor:
        # All the pairs of a long batch at once would take gigabytes.
        parts = q.split(max(1, _MAX_PAIR_NUMBERS // k.numel()), dim=2)
        return torch.cat([self._scores(part, k) for part in parts], dim=2)

    def _scores(self, q: Tensor, k: Tensor) -> Tensor:
        pairs = (q[:, :, :, None] + k[:, :, None]).tanh_()  # (sentences, heads, queries, keys, d_k)
        scores = pairs.flatten(2, 3) @ self.weight.view(q.size(1), -1, 1)
        return scores.view(pairs.shape[:-1])


Score = DotProduct | Additive


def build_score(name: ScoreName, heads: int, d_k: int) -> Score:
    match name:
        case "scaled_dot":
            return DotProduct(1 / math.sqrt(d_k), f"q·k / √{d_k}")
        case "dot":
            return DotProduct(1.0, "q·k")
        case "cosine":
            return Cosine(heads, d_k)
        case "additive":
            return Additive(heads, d_k)
