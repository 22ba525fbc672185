"""The position-wise feed-forward layers (section 3.3 of the paper)."""

from torch import Tensor, nn
from torch.nn.functional import silu

from nmt.models.cpu import Linear


class FeedForward(nn.Module):
    """Equation 2: max(0, xW₁ + b₁)W₂ + b₂."""

    def __init__(self, d_model: int, d_ff: int) -> None:
        super().__init__()
        self.expand = Linear(d_model, d_ff)
        self.output = Linear(d_ff, d_model)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.expand(x).relu_())


class GatedFeedForward(nn.Module):
    """SwiGLU (Shazeer, 2020): (SiLU(xW₁ + b₁) ⊙ (xV + c))W₂ + b₂. Its units cannot die."""

    def __init__(self, d_model: int, d_ff: int) -> None:
        super().__init__()
        self.gate = Linear(d_model, d_ff)
        self.expand = Linear(d_model, d_ff)
        self.output = Linear(d_ff, d_model)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(silu(self.gate(x)) * self.expand(x))
