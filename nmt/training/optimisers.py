"""Adam on every parameter, or Muon on the layers' matrices and Adam on the rest."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from nmt.config.settings import OptimSettings
from nmt.device import Runtime

# Beside Muon, Adam needs a higher learning rate, or the embeddings lag behind the layers.
_ADAM_LR_BESIDE_MUON = 2.0
_MOMENTUM = 0.9
# Each step maps a singular value s to as + bs³ + cs⁵. We fitted each by minimax, as Amsel and
# others (2025) propose, so that three take all of [0.02, 1] to within 0.11 of one.
_NEWTON_SCHULZ = [(7.5743, -20.8929, 14.7586), (3.1848, -2.3025, 0.4596), (2.2179, -1.5525, 0.3838)]


class Optimisers:
    def __init__(self, model: nn.Module, settings: OptimSettings, runtime: Runtime) -> None:
        self._names: dict[Tensor, str] = {each: name for name, each in model.named_parameters()}
        tables = {each.weight for each in model.modules() if isinstance(each, nn.Embedding)}
        matrices = [each for each in model.parameters() if each.ndim > 1]
        vectors = [each for each in model.parameters() if each.ndim <= 1]
        self._is_fused = runtime.is_cpu or runtime.is_cuda
        self._optimisers: list[torch.optim.Optimizer] = []
        if settings.name == "muon":
            inner = [matrix for matrix in matrices if matrix not in tables]
            self._optimisers.append(Muon(inner, settings.weight_decay, runtime.muon_dtype))
            matrices = [matrix for matrix in matrices if matrix in tables]
        groups: list[Any] = [{"params": matrices}, {"params": vectors, "weight_decay": 0}]
        options = settings.model_dump(include={"betas", "eps", "weight_decay"})
        self._optimisers.append(torch.optim.AdamW(groups, **options, fused=self._is_fused))
        self._lr_factors = [1.0, _ADAM_LR_BESIDE_MUON] if settings.name == "muon" else [1.0]

    def step(self, learning_rate: float, is_finite: Tensor) -> None:
        """Skip a gradient that is not finite. The fused optimisers do that on the device."""
        if not self._is_fused and not is_finite:
            return
        for optimiser, factor in zip(self._optimisers, self._lr_factors, strict=True):
            for group in optimiser.param_groups:
                group["lr"] = learning_rate * factor
            if self._is_fused:
                optimiser.found_inf = (~is_finite).float()  # type: ignore[attr-defined]
            optimiser.step()

    def state_dict(self) -> dict[str, dict[str, Tensor]]:
        """The state by parameter name, so that a checkpoint does not depend on the grouping."""
        return {
            self._names[parameter]: state
            for optimiser in self._optimisers
            for parameter, state in optimiser.state.items()
        }

    def load_state_dict(self, by_name: dict[str, dict[str, Tensor]]) -> None:
        for optimiser in self._optimisers:
            names = [self._names[p] for group in optimiser.param_groups for p in group["params"]]
            state = {index: by_name[name] for index, name in enumerate(names) if name in by_name}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


class Muon(torch.optim.Optimizer):
    """Muon (Jordan and others, 2024): momentum, made orthogonal before it is applied.

    Unlike torch's, it iterates in any precision, and on all matrices of one shape at once.
    """

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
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
            by_shape[_wide(matrix).shape].append(matrix)
        for (_, columns), matrices in by_shape.items():
            directions = [_wide(self._direction(each, forgetting)) for each in matrices]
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
            x, gram = x * bound.rsqrt(), gram / bound
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x * (math.sqrt(x.size(1)) / _norms(x))  # make up for the values that were too small


def _norms(matrices: Tensor) -> Tensor:
    return matrices.norm(dim=(1, 2), keepdim=True) + 1e-7


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.size(0) > matrix.size(1) else matrix
