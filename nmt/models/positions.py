"""Position encodings: the paper's sinusoids (section 3.5), and those of later models."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from nmt.models.cpu import complex_product


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """Section 3.5: sines in the even columns and cosines in the odd ones, (tokens, width)."""
    angles = _angles(positions, width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :width]


def marian_sinusoids(positions: Tensor, width: int) -> Tensor:
    """The paper's columns in another order: first all sines, then all cosines."""
    angles = _angles(positions, width)
    return torch.cat([angles.sin(), angles.cos()], dim=1)[:, :width]


def fairseq_sinusoids(positions: Tensor, width: int) -> Tensor:
    """As Marian's, but the first position is 2, and the last wavelength is exactly 10000 · 2π."""
    steps = torch.arange(width // 2, device=positions.device)
    angles = (positions[:, None] + 2) * (steps * -math.log(10_000) / (width // 2 - 1)).exp()
    return torch.cat([angles.sin(), angles.cos()], dim=1)


# By `model.positions`, the schemes that add a fixed vector to each embedding
SINUSOIDS: dict[str, Callable[[Tensor, int], Tensor]] = {
    "sinusoidal": sinusoids,
    "sinusoidal+rotary": sinusoids,
    "marian": marian_sinusoids,
    "fairseq": fairseq_sinusoids,
}


def rotations(positions: Tensor, width: int) -> Tensor:
    """Rotary positions (Su and others, 2021), as cosines and sines: (tokens, 1, width / 2, 2)."""
    angles = _angles(positions, width)[:, None]
    return torch.stack([angles.cos(), angles.sin()], dim=-1)


def rotate(x: Tensor, rotation: Tensor) -> Tensor:
    """Rotate each pair of numbers in (tokens, heads, width), so that q·k depends on distance."""
    return complex_product(x.float().unflatten(-1, (-1, 2)), rotation).flatten(-2).to(x.dtype)


def _angles(positions: Tensor, width: int) -> Tensor:
    """pos / 10000^(2i / width), as (tokens, width / 2)."""
    exponents = torch.arange(0, width, 2, device=positions.device) / width
    return positions[:, None] * 10_000.0**-exponents
