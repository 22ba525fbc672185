"""The position-wise feed-forward layers (section 3.3 of the paper)."""

from functools import partial

from torch import Tensor, nn
from torch.nn import functional

from nmt.models.cpu import Linear


class FeedForward(nn.Module):
    """Equation 2: max(0, xW₁ + b₁)W₂ + b₂."""

    activation = staticmethod(functional.relu_)

    def __init__(self, d_model: int, d_ff: int, bias: bool = True) -> None:
        super().__init__()
        self.expand = Linear(d_model, d_ff, bias)
        self.output = Linear(d_ff, d_model, bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.activation(self.expand(x)))


class GatedFeedForward(nn.Module):
    """SwiGLU (Shazeer, 2020): (SiLU(xW₁ + b₁) ⊙ (xV + c))W₂ + b₂. Its units cannot die."""

    activation = staticmethod(functional.silu)

    def __init__(self, d_model: int, d_ff: int, bias: bool = True) -> None:
        super().__init__()
        self.gate = Linear(d_model, d_ff, bias)
        self.expand = Linear(d_model, d_ff, bias)
        self.output = Linear(d_ff, d_model, bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.activation(self.gate(x)) * self.expand(x))


class Swish(FeedForward):
    activation = staticmethod(functional.silu)


class Gelu(FeedForward):
    activation = staticmethod(functional.gelu)


class GatedGelu(GatedFeedForward):
    activation = staticmethod(partial(functional.gelu, approximate="tanh"))
