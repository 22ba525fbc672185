"""Muon (Jordan and others, 2024): momentum, made orthogonal before it is applied."""

import math
from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.9
# Each step maps a singular value s to as + bs³ + cs⁵. We fitted each by minimax, as Amsel and
# others (2025) propose, so that three take all of [0.02, 1] to within 0.11 of one.
_NEWTON_SCHULZ = [(7.5743, -20.8929, 14.7586), (3.1848, -2.3025, 0.4596), (2.2179, -1.5525, 0.3838)]


class Muon(torch.optim.Optimizer):
    """Unlike torch's, it iterates in any precision, and on all matrices of one shape at once."""

    def __init__(
        self, matrices: Iterable[Tensor], lr: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})
        self.dtype = dtype
        # 1 skips the step, as in torch's fused optimisers.
        self.found_inf = self.param_groups[0]["params"][0].new_zeros(())

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        lr = group["lr"] * (1 - self.found_inf)
        decay = 1 - lr * group["weight_decay"]
        forgetting = (1 - _MOMENTUM) * (1 - self.found_inf)
        by_shape = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                by_shape[_wide(matrix).shape].append(matrix)
        for (_, columns), matrices in by_shape.items():
            directions = [_wide(self._direction(matrix, forgetting)) for matrix in matrices]
            updates = orthogonalise(torch.stack(directions).to(self.dtype))
            # Scale to the size of Adam's update, so learning rates compare (Liu and others, 2025).
            size = 0.2 * math.sqrt(columns)
            for matrix, update in zip(matrices, updates, strict=True):
                _wide(matrix).mul_(decay).addcmul_(update, lr, value=-size)

    def _direction(self, matrix: Tensor, forgetting: Tensor) -> Tensor:
        """Nesterov momentum."""
        assert matrix.grad is not None
        state = self.state[matrix]
        if not state:
            state["momentum"] = torch.zeros_like(matrix)
        gradient = matrix.grad.nan_to_num_(0, 0, 0)
        return gradient.lerp(state["momentum"].lerp_(gradient, forgetting), _MOMENTUM)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of (count, rows, columns), with rows <= columns, close to one."""
    x = matrices / _norms(matrices)
    for step, (a, b, c) in enumerate(_NEWTON_SCHULZ):
        gram = x @ x.mT
        if step == 0:  # a closer bound on the largest singular value than the norm of x
            bound = _norms(gram)
            x = x * bound.rsqrt()
            gram = gram / bound
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x * (math.sqrt(x.size(1)) / _norms(x))  # make up for the values that were too small


def _norms(matrices: Tensor) -> Tensor:
    return matrices.norm(dim=(1, 2), keepdim=True) + 1e-7


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.size(0) > matrix.size(1) else matrix
