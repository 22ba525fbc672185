"""R-Drop (Liang and others, 2021): two passes with different dropout should predict the same."""

from dataclasses import dataclass

import torch
from torch import Tensor

from nmt.data.batch import Batch
from nmt.device import Runtime
from nmt.models.base import LinearHead, TranslationModel
from nmt.training.loss import Loss, fused_loss, smoothed_loss


def divergence(logits: Tensor) -> Tensor:
    """(KL(p ‖ q) + KL(q ‖ p)) / 2, summed over the tokens. Rows of p and q alternate."""
    log_p, log_q = logits.float().log_softmax(dim=-1).unflatten(0, (-1, 2)).unbind(1)
    return ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum() / 2


@dataclass(frozen=True)
class RDrop:
    """Both passes' cross-entropy, plus `weight` times their divergence. The sum is halved."""

    smoothing: float
    weight: float

    def __call__(self, model: TranslationModel, batch: Batch, runtime: Runtime) -> Loss:
        head, labels = model.output_head, batch.target.ids.repeat_interleave(2)
        with runtime.autocast():
            passes = [model(batch.source, batch.decoder_input) for _ in range(2)]
            hidden = torch.stack(passes, dim=1).flatten(0, 1)
            if runtime.kernels == "plain" or not isinstance(head, LinearHead):
                total, cross_entropy = smoothed_loss(logits := head(hidden), labels, self.smoothing)
                return Loss((total + self.weight * divergence(logits)) / 2, cross_entropy / 2)
        options = runtime.loss_rows, runtime.dtype, runtime.kernels == "compiled"
        both = fused_loss(hidden, head.weight, labels, self.smoothing, *options, self._penalty)
        return Loss(both.total / 2, both.cross_entropy / 2)

    def _penalty(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """`weight * divergence(logits)` and its gradient, with few passes over the logits."""
        logits = logits.float().unflatten(0, (-1, 2))  # (tokens, 2, vocabulary)
        probs, difference = logits.softmax(dim=-1), logits[:, 0] - logits[:, 1]
        # The difference is log p - log q but for a constant, which cancels out below.
        (p, q), (under_p, under_q) = probs.unbind(1), (probs @ difference[:, :, None]).unbind(1)
        gradient = torch.empty_like(probs)
        torch.add(1 - under_p, difference, out=gradient[:, 0]).mul_(p).sub_(q)
        torch.sub(1 + under_q, difference, out=gradient[:, 1]).mul_(q).sub_(p)
        half = self.weight / 2
        return half * (under_p - under_q).sum(), gradient.flatten(0, 1).mul_(half)
