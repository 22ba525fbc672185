"""The output projection, softmax and label-smoothed cross-entropy, fused.

Logits and their gradient exist for a few rows at a time, never as (tokens, vocabulary).
"""

from typing import Any

import torch
from torch import Tensor

from nmt.models.linear import with_round_rows

# A token's reported loss stops at 87 nats, where fp32 ends. Its gradient stays exact.
_LEAST_PROBABILITY = torch.finfo(torch.float32).tiny


def fused_loss(
    hidden: Tensor,
    weight: Tensor,
    labels: Tensor,
    *,
    smoothing: float,
    rows: int,
    dtype: torch.dtype,
) -> tuple[Tensor, Tensor]:
    """The smoothed loss and the plain cross-entropy, each summed over the tokens.

    Only the first has a gradient. The matrix products run in `dtype`, the rest in fp32.
    """
    needs_gradient = torch.is_grad_enabled()
    with torch.autocast("cpu" if hidden.is_meta else hidden.device.type, enabled=False):
        return _FusedLoss.apply(hidden, weight, labels, smoothing, rows, dtype, needs_gradient)


class _FusedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        labels: Tensor,
        smoothing: float,
        rows: int,
        dtype: torch.dtype,
        needs_gradient: bool,
    ) -> tuple[Tensor, Tensor]:
        if hidden.is_cpu and dtype != torch.float32:
            hidden = with_round_rows(hidden)  # zeros add nothing to the weight's gradient
        hidden_gradient, weight_gradient = torch.empty_like(hidden), torch.zeros_like(weight)
        # Smoothing spreads a little of each label over all tokens. Logits are linear in the
        # weight, so that part needs only the mean of the weight's rows.
        mean_row = weight.mean(dim=0)
        hidden_sum = hidden.sum(dim=0, dtype=torch.float32)
        label_logits = (weight.index_select(0, labels) * hidden[: len(labels)]).sum()
        cross_entropy = weight.new_zeros(())
        hidden, weight = hidden.to(dtype), weight.to(dtype)

        for start in range(0, len(labels), rows):
            chunk = slice(start, start + rows)
            label = labels[chunk, None]
            probs = (hidden[chunk] @ weight.T).softmax(dim=-1, dtype=torch.float32)
            label_probs = probs.gather(1, label)
            cross_entropy -= label_probs.clamp(min=_LEAST_PROBABILITY).log().sum()
            if needs_gradient:
                # d loss / d logits is the probabilities less the smoothed labels.
                logit_gradient = probs.scatter_(1, label, label_probs - (1 - smoothing)).to(dtype)
                hidden_gradient[chunk] = logit_gradient @ weight
                if dtype == weight_gradient.dtype:
                    weight_gradient.addmm_(logit_gradient.T, hidden[chunk])
                else:
                    weight_gradient += logit_gradient.T @ hidden[chunk]

        if needs_gradient:
            hidden_gradient -= smoothing * mean_row
            weight_gradient -= smoothing / len(weight) * hidden_sum
            ctx.save_for_backward(hidden_gradient[: len(labels)], weight_gradient)
        ctx.mark_non_differentiable(cross_entropy)
        return cross_entropy + smoothing * (label_logits - mean_row @ hidden_sum), cross_entropy

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        scale = output_gradients[0]
        hidden_gradient, weight_gradient = ctx.saved_tensors
        return hidden_gradient * scale, weight_gradient * scale, None, None, None, None, None
