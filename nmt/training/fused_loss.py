"""The output layer and the smoothed cross-entropy in one pass, a few rows of logits at a time."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling
from torch.nn.functional import linear

from nmt.device import compiled, without_autocast
from nmt.models.cpu import pad_rows
from nmt.training.loss import Loss

# A token's reported loss stops at 87 nats, where fp32 ends. Its gradient stays exact.
_LEAST_PROBABILITY = torch.finfo(torch.float32).tiny

Penalty = Callable[[Tensor], tuple[Tensor, Tensor]]  # from logits to a loss and its gradient


def fused_loss(
    hidden: Tensor,
    weight: Tensor,
    labels: Tensor,
    smoothing: float,
    rows: int,
    dtype: torch.dtype,
    compiles: bool = False,
    penalty: Penalty | None = None,
    bias: Tensor | None = None,
) -> Loss:
    """The sum of `cross_entropy(hidden @ weight.T + bias, ...)`, from `rows` tokens at a time.

    The matrix products run in `dtype`. The softmax and the sums compute in fp32.
    """
    options = smoothing, rows, dtype, compiles, penalty, torch.is_grad_enabled()
    with without_autocast(hidden):
        return Loss(*_FusedLoss.apply(hidden, weight, bias, labels, options))


class _FusedLoss(torch.autograd.Function):
    """Computes the gradients in the forward pass, so that no logits have to be kept."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        labels: Tensor,
        options: tuple[Any, ...],
    ) -> tuple[Tensor, Tensor]:
        smoothing, rows, dtype, compiles, penalty, needs_gradient = options
        if hidden.is_cpu and dtype != torch.float32:
            hidden = pad_rows(hidden)  # zeros add nothing to the weight's gradient
        hidden_gradient = torch.empty_like(hidden)
        weight_gradient = torch.zeros_like(weight)
        bias_gradient = None if bias is None else torch.zeros_like(bias)
        # Smoothing spreads a little of each label over all tokens. Logits are linear in the
        # weight, so that part needs only the mean of the weight's rows.
        mean_row = weight.mean(dim=0)
        hidden_sum = hidden.sum(dim=0, dtype=torch.float32)
        label_logits = (weight.index_select(0, labels) * hidden[: len(labels)]).sum()
        if bias is not None:
            label_logits += bias.index_select(0, labels).sum() - len(labels) * bias.mean()
            bias = bias.to(dtype)
        cross_entropy = weight.new_zeros(())
        penalties = weight.new_zeros(())
        hidden = hidden.to(dtype)
        weight = weight.to(dtype)

        for start in range(0, len(labels), rows):
            chunk = slice(start, start + rows)
            label = labels[chunk, None]
            softmax = _softmax_for(dtype, compiles and len(label) > 1)
            logits = linear(hidden[chunk], weight, bias)
            added = penalty(logits) if penalty else None  # the softmax may overwrite the logits
            label_probs, logit_gradient = softmax(logits, label, smoothing)
            if added:
                penalties += added[0]
                logit_gradient += added[1]
            del logits
            cross_entropy -= label_probs.clamp(min=_LEAST_PROBABILITY).log().sum()
            if needs_gradient:
                hidden_gradient[chunk] = logit_gradient @ weight
                if dtype == weight_gradient.dtype:
                    weight_gradient.addmm_(logit_gradient.T, hidden[chunk])
                else:
                    weight_gradient += logit_gradient.T @ hidden[chunk]
                if bias_gradient is not None:
                    bias_gradient += logit_gradient[: len(label)].sum(dim=0)

        if needs_gradient:
            hidden_gradient -= smoothing * mean_row
            weight_gradient -= smoothing / len(weight) * hidden_sum
            if bias_gradient is not None:
                bias_gradient -= smoothing / len(weight) * len(labels)
            ctx.save_for_backward(hidden_gradient[: len(labels)], weight_gradient, bias_gradient)
        ctx.mark_non_differentiable(cross_entropy)
        smoothed = cross_entropy + smoothing * (label_logits - mean_row @ hidden_sum)
        return smoothed + penalties, cross_entropy

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        scale = output_gradients[0]
        return *(None if each is None else each * scale for each in ctx.saved_tensors), None, None


def _softmax(logits: Tensor, label: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """The labels' probabilities, and d loss / d logits: the probabilities less the labels."""
    if logits.dtype == torch.float32 and not is_compiling():
        probs = torch.softmax(logits, dim=-1, out=logits)  # in place, it stays in a CPU's cache
    else:
        probs = logits.softmax(dim=-1, dtype=torch.float32)
    label_probs = probs.gather(1, label)
    gradient = probs.to(logits.dtype)
    return label_probs, gradient.scatter_(
        1, label, (label_probs - (1 - smoothing)).to(logits.dtype)
    )


def _softmax_in_bf16(logits: Tensor, label: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """`_softmax` without its copies in fp32. The kernel still computes in fp32, and rounds once."""
    probs = logits.softmax(dim=-1)
    # In bf16 on a CPU, `scatter_` would copy the whole matrix to fp32 and back.
    at_label = torch.arange(len(label), device=label.device)[:, None], label
    label_probs = probs[at_label].float()
    # Near 1, bf16 is too coarse to subtract from. The other tokens' sum keeps the difference.
    probs[at_label] = probs.new_zeros(())
    others = probs[: len(label)].sum(dim=1, keepdim=True).float()
    label_probs = torch.where(others < 0.5, 1 - others, label_probs)
    probs[at_label] = (label_probs - (1 - smoothing)).to(probs.dtype)
    return label_probs, probs


@cache
def _softmax_for(
    dtype: torch.dtype, compiles: bool
) -> Callable[[Tensor, Tensor, float], tuple[Tensor, Tensor]]:
    if compiles:  # the compiler leaves the copies out by itself
        return compiled(_softmax)
    return _softmax_in_bf16 if dtype == torch.bfloat16 else _softmax  # fp16 has too few exponents
