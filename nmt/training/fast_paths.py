"""The model as training runs it: in the device's best layout, and compiled if the run asks.

`FastModel` computes what the model computes, from the same parameters. So checkpoints, validation
and the model's own code know nothing of it.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad as extend

from nmt.data.batch import Packed
from nmt.device import Runtime, compiled, without_autocast
from nmt.models.base import OutputHead, TranslationModel
from nmt.models.cpu import Dropout, missing_rows

Slot = tuple[dict[str, Any], str]  # a module's parameters, and the name of one


class FastModel(TranslationModel):
    def __init__(self, model: TranslationModel, runtime: Runtime, world_size: int = 1) -> None:
        super().__init__()
        self.model = model
        self.runtime = runtime
        self.is_plain = runtime.kernels == "plain" or not model.layers
        in_bf16 = not self.is_plain and runtime.dtype == torch.bfloat16  # fp16 could overflow
        self.eager = _with_bf16_residuals(model) if in_bf16 else model
        self.compiled = _compiled(self.eager) if runtime.kernels == "compiled" else self.eager
        # After one cast all gradients come at the end, too late for DDP to send them meanwhile.
        casts_once = not (self.is_plain or runtime.is_cpu) and runtime.is_half and world_size == 1
        twins = (self.eager, self.compiled) if casts_once else ()
        self.weights_to_cast = {twin: _half_weights(twin) for twin in twins}

    @property
    def output_head(self) -> OutputHead:
        return self.model.output_head

    def forward(self, source: Packed, decoder_input: Packed) -> Tensor:
        if self.is_plain:
            return self.model(source, decoder_input)
        if not self.runtime.is_cpu:
            # On a GPU, packing around each attention costs more than computing on the padding.
            hidden = self._run(_padded(source), _padded(decoder_input))
            return decoder_input.unpad(hidden.view(*decoder_input.is_token.shape, -1)).float()
        if self.runtime.is_half:
            return self._run(_rounded(source), _rounded(decoder_input))[: len(decoder_input.ids)]
        return self._run(source, decoder_input)

    def _run(self, source: Packed, decoder_input: Packed) -> Tensor:
        # Torch would compile again for a dimension of size one.
        has_one = 1 in (*source.is_token.shape, *decoder_input.is_token.shape)
        model = self.eager if has_one else self.compiled
        if not (slots := self.weights_to_cast.get(model)):
            return model(source, decoder_input)
        with _in_half_precision(slots, self.runtime.dtype):
            return model(source, decoder_input)


def _padded(text: Packed) -> Packed:
    """With a row for each place of the padded view, so that `pad` and `unpad` copy nothing."""
    ids, positions = (text.pad(packed).flatten() for packed in (text.ids, text.positions))
    return Packed(ids, positions, None, text.is_token)


def _rounded(text: Packed) -> Packed:
    """With as many rows of padding at the end as `pad_rows` would add in every linear layer."""
    tokens = len(text.ids)
    missing = missing_rows(len(text.ids))
    lacking = max(0, tokens + missing - text.is_token.numel())
    is_token = extend(text.is_token, (0, -(-lacking // len(text.is_token))))
    slots = is_token.flatten().argsort(descending=True, stable=True)[: tokens + missing]
    return Packed(extend(text.ids, (0, missing)), slots % is_token.size(1), slots, is_token)


def _half_weights(model: nn.Module) -> list[Slot]:
    """The weights that are used in half precision, and would otherwise be cast one by one."""
    return [
        (module._parameters, name)
        for module in model.modules()
        if isinstance(module, nn.Linear | _Bf16Norm)
        for name, weight in module.named_parameters(recurse=False)
        if weight.requires_grad  # or the joint cast would ask for its gradient
    ]


@contextmanager
def _in_half_precision(slots: list[Slot], dtype: torch.dtype) -> Iterator[None]:
    """As `torch.func.functional_call` does, which takes a twentieth of the host's time."""
    weights = [owner[name] for owner, name in slots]
    try:
        for (owner, name), half in zip(slots, _CastAll.apply(dtype, *weights), strict=True):
            owner[name] = half
        yield
    finally:
        for (owner, name), weight in zip(slots, weights, strict=True):
            owner[name] = weight


class _CastAll(torch.autograd.Function):
    """Casts all weights in one operation, and their gradients back in another."""

    @staticmethod
    def forward(ctx: Any, dtype: torch.dtype, *weights: Tensor) -> tuple[Tensor, ...]:
        return _cast(weights, dtype)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, *_cast(gradients, torch.float32)


def _cast(tensors: tuple[Tensor, ...], dtype: torch.dtype) -> tuple[Tensor, ...]:
    copies = tuple(torch.empty_like(tensor, dtype=dtype) for tensor in tensors)
    torch._foreach_copy_(copies, tensors)
    return copies


def _twin(model: TranslationModel) -> TranslationModel:
    """A copy whose modules may be changed. It shares the parameters and the buffers."""
    shared = [*model.parameters(), *model.buffers()]
    return copy.deepcopy(model, memo={id(tensor): tensor for tensor in shared})


def _with_bf16_residuals(model: TranslationModel) -> TranslationModel:
    """Autocast keeps the residual stream in fp32, and so casts it around every sublayer."""
    twin = _twin(model)
    for name, module in list(twin.named_modules()):
        if type(module) is nn.LayerNorm and module.bias is not None:
            twin.set_submodule(name, _Bf16Norm(module))
    for layer in twin.layers:
        layer.register_forward_pre_hook(lambda _, given: (given[0].bfloat16(), *given[1:]))
    return twin


class _Bf16Norm(nn.Module):
    """A layer norm that reads and writes bf16. Its kernel still sums in fp32."""

    def __init__(self, norm: nn.LayerNorm) -> None:
        super().__init__()
        self.weight = norm.weight
        self.bias = norm.bias
        self.eps = norm.eps

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.to(x.dtype)
        bias = self.bias.to(x.dtype)
        with without_autocast(x):
            return torch.layer_norm(x, weight.shape, weight, bias, self.eps)


def _compiled(model: TranslationModel) -> TranslationModel:
    twin = _twin(model)
    device = next(model.parameters()).device
    for layer in twin.layers:
        for name, module in list(layer.named_modules()):
            if isinstance(module, Dropout) and module.rate:
                layer.set_submodule(name, _SwitchedDropout(module, device))
        layer.forward = compiled(layer.forward)
    return twin


class _SwitchedDropout(nn.Module):
    """Dropout that a tensor turns off. So the self-check tests the very graph that trains."""

    def __init__(self, dropout: Dropout, device: torch.device) -> None:
        super().__init__()
        self.is_on = torch.tensor(dropout.training, device=device)
        self.dropout = dropout.train()

    def train(self, mode: bool = True) -> "_SwitchedDropout":
        self.is_on.fill_(mode)
        return self

    def forward(self, x: Tensor) -> Tensor:
        return torch.where(self.is_on, self.dropout(x), x)
