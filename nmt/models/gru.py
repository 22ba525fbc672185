"""The gated recurrent unit of Cho and others (2014)."""

import torch
from torch import Tensor, nn

from nmt.models.linear import Linear


class GRU(nn.Module):
    """As in torch's `GRUCell`, the reset gate acts after the state's product: one then serves."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.from_input = Linear(inputs, 3 * width)
        self.from_state = Linear(width, 3 * width)

    def forward(self, x: Tensor, state: Tensor) -> Tensor:
        return self._update(self.from_input(x), state)

    def read(self, x: Tensor) -> Tensor:
        """The state after each token of (sentences, length, inputs). Each waits for the last."""
        states = [x.new_zeros(x.size(0), self.width)]
        for token in self.from_input(x).unbind(dim=1):
            states.append(self._update(token, states[-1]))
        return torch.stack(states[1:], dim=1)

    def _update(self, from_input: Tensor, state: Tensor) -> Tensor:
        input_gates, input_news = from_input.split(2 * self.width, dim=-1)
        state_gates, state_news = self.from_state(state).split(2 * self.width, dim=-1)
        reset, keep = (input_gates + state_gates).sigmoid().chunk(2, dim=-1)
        candidate = (input_news + reset * state_news).tanh()
        return candidate + keep * (state.float() - candidate)


class GRUStack(nn.Module):
    def __init__(self, inputs: int, width: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(GRU(width if n else inputs, width) for n in range(layers))

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            assert isinstance(layer, GRU)
            x = layer.read(x)
        return x
