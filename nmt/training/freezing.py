"""Training a part of a model: frozen weights, and low-rank updates (LoRA; Hu and others, 2022)."""

import math

import regex
import torch
from torch import Tensor, nn

from nmt.config.settings import TrainSettings
from nmt.models.cpu import Linear, linear
from nmt.store.saving import Weights
from nmt.system.errors import UserError


def has_pattern(name: str, pattern: str) -> bool:
    words = regex.escape(pattern).replace(r"\*", ".*")
    return regex.search(rf"(^|[._]){words}($|[._])", name) is not None


def choose_trained(model: nn.Module, settings: TrainSettings) -> None:
    """Freeze what the settings name, and give the other linear layers their low-rank updates."""
    weights = list(model.named_parameters(remove_duplicate=False))
    for pattern in settings.freeze:
        frozen = [weight for name, weight in weights if has_pattern(name, pattern)]
        if not frozen:
            parts = dict.fromkeys(name.partition(".")[0] for name, _ in weights)
            raise UserError(
                f"train.freeze: no parameter's name has {pattern}. "
                f"The names start with {', '.join(parts)}."
            )
        for weight in frozen:
            weight.requires_grad_(False)
    for name, module in list(model.named_modules()):
        if (
            settings.lora_rank
            and type(module) in (Linear, nn.Linear)
            and module.weight.requires_grad
        ):
            model.set_submodule(name, LoraLinear(module, settings.lora_rank))
    if not any(weight.requires_grad for weight in model.parameters()):
        raise UserError("train.freeze names every parameter, so nothing is left to train.")


class LoraLinear(nn.Module):
    """x(W + BA)ᵀ + b, where W stays as it is. B starts at zero."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight = layer.weight.requires_grad_(False)
        self.bias = layer.bias
        outputs, inputs = layer.weight.shape
        # The update is in proportion to W, so that one learning rate suits models of any scale.
        self.lora_scale = nn.Buffer(layer.weight.square().mean().sqrt())
        self.lora_a = nn.Parameter(torch.randn(rank, inputs) / math.sqrt(rank))
        self.lora_b = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, x: Tensor) -> Tensor:
        update = linear(linear(x, self.lora_a), self.lora_b * self.lora_scale)
        return linear(x, self.weight, self.bias) + update


def merged(weights: Weights) -> Weights:
    """The weights of the plain model that computes the same."""
    plain = dict(weights)
    for layer in (name.removesuffix("lora_a") for name in weights if name.endswith(".lora_a")):
        a, b, scale = (plain.pop(f"{layer}lora_{part}") for part in ("a", "b", "scale"))
        plain[f"{layer}weight"] = plain[f"{layer}weight"].addmm(b * scale, a)
    return plain
