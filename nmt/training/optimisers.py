"""Adam on every parameter, or Muon on the layers' matrices and Adam on the rest."""

from typing import Any

import torch
from torch import Tensor, nn

from nmt.config.settings import OptimSettings
from nmt.device import Runtime
from nmt.training.muon import Muon

# Muon's matrices learn so quickly that, at the same rate, the embeddings would hold them back.
_ADAM_RATE_BESIDE_MUON = 2.0


class Optimisers:
    def __init__(self, model: nn.Module, settings: OptimSettings, runtime: Runtime) -> None:
        self._names: dict[Tensor, str] = {each: name for name, each in model.named_parameters()}
        tables = {each.weight for each in model.modules() if isinstance(each, nn.Embedding)}
        matrices = [each for each in model.parameters() if each.ndim > 1]
        vectors = [each for each in model.parameters() if each.ndim <= 1]
        self._is_fused = runtime.is_cpu or runtime.is_cuda
        self._parts: list[torch.optim.Optimizer] = []
        if settings.name == "muon":
            inner = [matrix for matrix in matrices if matrix not in tables]
            self._parts.append(Muon(inner, settings.weight_decay, runtime.muon_dtype))
            matrices = [matrix for matrix in matrices if matrix in tables]
        groups: list[dict[str, Any]] = [
            {"params": matrices},
            {"params": vectors, "weight_decay": 0},
        ]
        adam = torch.optim.AdamW(
            groups,
            betas=settings.betas,
            eps=settings.eps,
            weight_decay=settings.weight_decay,
            fused=self._is_fused,
        )
        self._parts.append(adam)
        self._rate_factors = [1.0, _ADAM_RATE_BESIDE_MUON] if settings.name == "muon" else [1.0]

    def step(self, rate: float, is_finite: Tensor) -> None:
        """Muon and fused Adam skip a bad gradient on the device. For plain Adam we must look."""
        if not self._is_fused and not is_finite:
            return
        for part, factor in zip(self._parts, self._rate_factors, strict=True):
            for group in part.param_groups:
                group["lr"] = rate * factor
            if self._is_fused:
                part.found_inf = (~is_finite).float()  # type: ignore[attr-defined]
            part.step()

    def state_dict(self) -> dict[str, dict[str, Tensor]]:
        """Keyed by parameter name, so that it does not depend on how we group them."""
        return {
            self._names[parameter]: state
            for part in self._parts
            for parameter, state in part.state.items()
        }

    def load_state_dict(self, by_name: dict[str, dict[str, Tensor]]) -> None:
        for part in self._parts:
            names = [self._names[each] for group in part.param_groups for each in group["params"]]
            state = {index: by_name[name] for index, name in enumerate(names) if name in by_name}
            part.load_state_dict(part.state_dict() | {"state": state})
