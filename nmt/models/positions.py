"""How a token knows its place: the paper's sinusoids (section 3.5), or rotary positions."""

import torch
from torch import Tensor


def _angles(positions: Tensor, width: int) -> Tensor:
    """pos / 10000^(2i / width), as (tokens, width / 2)."""
    exponents = torch.arange(0, width, 2, device=positions.device) / width
    return positions[:, None] * 10_000.0**-exponents


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """Sines in the even columns and cosines in the odd ones, (tokens, width)."""
    angles = _angles(positions, width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :width]


def rotations(positions: Tensor, width: int) -> Tensor:
    """The same angles as complex numbers of length one, (tokens, 1, width / 2)."""
    angles = _angles(positions, width)[:, None]
    return torch.complex(angles.cos(), angles.sin())


def rotate(x: Tensor, rotation: Tensor) -> Tensor:
    """Turn each pair of neighbours in x, (tokens, heads, width), by its token's angle.

    The dot product of a turned query and key depends only on how far apart they are
    (Su and others, 2021).
    """
    pairs = torch.view_as_complex(x.float().contiguous().view(*x.shape[:-1], -1, 2))
    return torch.view_as_real(pairs * rotation).flatten(-2).to(x.dtype)
