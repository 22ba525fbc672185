"""The optimisers, and stepping and storing whichever one the settings name."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from nmt.config.parts import OPTIMISERS, is_plugin
from nmt.config.settings import OptimSettings
from nmt.device import Runtime
from nmt.training.freezing import LoraLinear
from nmt.training.muon import Muon

Groups = list[dict[str, Any]]  # torch's parameter groups: the matrices, and then the vectors

# Beside Muon, Adam needs a higher learning rate, or the embeddings lag behind the layers.
_ADAM_LR_BESIDE_MUON = 2.0
_LEAST_SIZE = 0.01  # so that a weight can leave zero


def adam(
    parameters: Groups, lr: float, weight_decay: float, settings: OptimSettings, runtime: Runtime
) -> Optimizer:
    is_fused = runtime.is_cpu or runtime.is_cuda
    return torch.optim.AdamW(
        parameters, lr, settings.betas, settings.eps, weight_decay, fused=is_fused
    )


class RelativeAdam(torch.optim.AdamW):
    """Adam, with each step in proportion to the size of its weights, as in Adafactor.

    So one learning rate suits pretrained models whose weights differ widely in size.
    """

    def __init__(
        self,
        parameters: Groups,
        lr: float,
        weight_decay: float,
        settings: OptimSettings,
        model: nn.Module,
        runtime: Runtime,
    ) -> None:
        self._from_zero = {m.lora_b for m in model.modules() if isinstance(m, LoraLinear)}
        apart = [group | {"params": [weight]} for group in parameters for weight in group["params"]]
        is_fused = runtime.is_cpu or runtime.is_cuda
        super().__init__(apart, lr, settings.betas, settings.eps, weight_decay, fused=is_fused)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """`Optimisers` sets each group's learning rate anew before each step."""
        weights = [group["params"][0] for group in self.param_groups]
        norms = torch.stack(torch._foreach_norm(weights)).tolist()
        for group, weight, norm in zip(self.param_groups, weights, norms, strict=True):
            size = max(norm / math.sqrt(weight.numel()), _LEAST_SIZE)
            group["lr"] *= 1.0 if weight in self._from_zero else size  # LoRA has its own scale
        super().step()


def muon_with_adam(
    parameters: Groups,
    lr: float,
    weight_decay: float,
    settings: OptimSettings,
    model: nn.Module,
    runtime: Runtime,
) -> list[Optimizer]:
    """Muon on the weights of linear layers, and Adam on all other parameters."""
    linear = {module.weight for module in model.modules() if isinstance(module, nn.Linear)}
    linear -= {module.weight for module in model.modules() if isinstance(module, nn.Embedding)}
    for_muon = [weight for group in parameters for weight in group["params"] if weight in linear]
    others = [
        group | {"params": [weight for weight in group["params"] if weight not in linear]}
        for group in parameters
    ]
    beside = adam(others, lr * _ADAM_LR_BESIDE_MUON, weight_decay, settings, runtime)
    return [Muon(for_muon, lr, weight_decay, runtime.muon_dtype), beside] if for_muon else [beside]


class Optimisers:
    """The one or more optimisers that share a model's parameters."""

    def __init__(self, model: nn.Module, settings: OptimSettings, runtime: Runtime) -> None:
        self._names: dict[Tensor, str] = {weight: name for name, weight in model.named_parameters()}
        trained = [weight for weight in model.parameters() if weight.requires_grad]
        groups: Groups = [
            {"params": [weight for weight in trained if weight.ndim > 1]},
            {"params": [weight for weight in trained if weight.ndim <= 1], "weight_decay": 0},
        ]
        self._is_plugin = is_plugin(settings.name)
        offers = {"settings": settings, "model": model, "runtime": runtime}
        build = OPTIMISERS.bind(settings.name, settings.args, **offers)
        groups = [group for group in groups if group["params"]]
        built = build(groups, lr=settings.lr, weight_decay=settings.weight_decay)
        self._optimisers: list[Optimizer] = built if isinstance(built, list) else [built]
        self._lr_factors = [group["lr"] / settings.lr for group in self._groups]
        # Such an optimiser skips a bad gradient on the device, so the host need not wait.
        self._skip_by_themselves = all(
            isinstance(optimiser, Muon) or optimiser.defaults.get("fused")
            for optimiser in self._optimisers
        )

    @property
    def _groups(self) -> Groups:
        return [group for optimiser in self._optimisers for group in optimiser.param_groups]

    def step(self, learning_rate: float, is_finite: Tensor) -> None:
        """Skip a gradient that is not finite."""
        if not self._skip_by_themselves and not is_finite:
            return
        for group, factor in zip(self._groups, self._lr_factors, strict=True):
            group["lr"] = learning_rate * factor
        for optimiser in self._optimisers:
            if self._skip_by_themselves:
                optimiser.found_inf = (~is_finite).float()  # type: ignore[attr-defined]
            optimiser.step()

    def state_dict(self) -> dict[str, Any]:
        """Ours by parameter name, so that a checkpoint does not depend on the grouping."""
        if self._is_plugin:  # it may keep state in its groups too
            return self._optimisers[0].state_dict()
        return {
            self._names[parameter]: state
            for optimiser in self._optimisers
            for parameter, state in optimiser.state.items()
        }

    def load_state_dict(self, stored: dict[str, Any]) -> None:
        if self._is_plugin:
            self._optimisers[0].load_state_dict(stored)
            return
        for optimiser in self._optimisers:
            names = [self._names[p] for group in optimiser.param_groups for p in group["params"]]
            state = {index: stored[name] for index, name in enumerate(names) if name in stored}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
