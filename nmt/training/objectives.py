"""An objective runs the model on a batch, and gives the loss that training minimises."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from nmt.config.parts import LOSSES, OBJECTIVES
from nmt.config.settings import TrainSettings
from nmt.data.batch import Batch
from nmt.device import Runtime
from nmt.models.base import LinearHead, OutputHead, TranslationModel
from nmt.models.parts import check_shape
from nmt.training.fused_loss import Penalty, fused_loss
from nmt.training.loss import Loss, cross_entropy
from nmt.training.sampled_softmax import SampledSoftmax

Objective = Callable[[TranslationModel, Batch, Runtime], Loss]  # the batch is on the device

_FOR_EACH_TOKEN = "one loss for each target token, without a sum or a mean"


def build_objective(settings: TrainSettings, counts: Tensor | None = None) -> Objective:
    """A sampled softmax needs the `counts` of the target tokens."""
    smoothing = settings.label_smoothing
    function = LOSSES.bind(settings.loss, settings.loss_args, label_smoothing=smoothing)
    is_fusable = settings.loss == "cross_entropy" and not settings.loss_args
    samples = settings.sampled_softmax
    sampling = SampledSoftmax(counts, samples) if samples and counts is not None else None
    loss = TokenLoss(settings.loss, function, smoothing if is_fusable else None, sampling)
    if settings.objective:
        objective = OBJECTIVES.bind(settings.objective, settings.objective_args, loss=loss)
        return NamedObjective(settings.objective, objective)
    if settings.consistency:
        return RDrop(loss, settings.consistency)
    return TeacherForcing(loss)


@dataclass(frozen=True)
class TokenLoss:
    """The loss that `train.loss` names."""

    name: str
    function: Callable[[Tensor, Tensor], Tensor]
    smoothing: float | None  # only for the cross-entropy, which has a fused form
    sampling: SampledSoftmax | None = None

    def __call__(self, logits: Tensor, targets: Tensor) -> Tensor:
        losses = self.function(logits, targets)
        check_shape(losses, targets.shape, f"train.loss={self.name}", _FOR_EACH_TOKEN)
        return losses

    def head_for(self, head: OutputHead, targets: Tensor) -> tuple[OutputHead, Tensor]:
        """The head that scores these targets, and their places among its logits."""
        if self.sampling and isinstance(head, LinearHead):
            return self.sampling(head, targets)
        return head, targets

    def plain(self, logits: Tensor, targets: Tensor) -> Loss:
        total = self(logits, targets).sum()
        return Loss(
            total, torch.nn.functional.cross_entropy(logits.detach(), targets, reduction="sum")
        )

    def fused(
        self,
        hidden: Tensor,
        head: OutputHead,
        targets: Tensor,
        runtime: Runtime,
        penalty: Penalty | None = None,
    ) -> Loss | None:
        """None where there is no fused form."""
        if runtime.kernels == "plain" or self.smoothing is None or not isinstance(head, LinearHead):
            return None
        options = runtime.loss_rows, runtime.dtype, runtime.kernels == "compiled", penalty
        return fused_loss(hidden, head.weight, targets, self.smoothing, *options, head.bias)


@dataclass(frozen=True)
class TeacherForcing:
    """The paper's objective: predict each target token from the true tokens before it."""

    loss: TokenLoss

    @classmethod
    def smoothed(cls, smoothing: float = 0.0) -> "TeacherForcing":
        function = partial(cross_entropy, label_smoothing=smoothing)
        return cls(TokenLoss("cross_entropy", function, smoothing))

    def __call__(self, model: TranslationModel, batch: Batch, runtime: Runtime) -> Loss:
        with runtime.autocast():
            hidden = model(batch.source, batch.decoder_input)
        head, targets = self.loss.head_for(model.output_head, batch.target.ids)
        if fused := self.loss.fused(hidden, head, targets, runtime):
            return fused
        with runtime.autocast():
            logits = head(hidden)
        return self.loss.plain(logits.float(), targets)


@dataclass(frozen=True)
class NamedObjective:
    """The function that `train.objective` names."""

    name: str
    function: Callable[[TranslationModel, Batch], Tensor]

    def __call__(self, model: TranslationModel, batch: Batch, runtime: Runtime) -> Loss:
        with runtime.autocast():
            losses = self.function(model, batch)
        check_shape(losses, batch.target.ids.shape, f"train.objective={self.name}", _FOR_EACH_TOKEN)
        total = losses.float().sum()
        return Loss(total, torch.full_like(total.detach(), torch.nan))


def divergence(logits: Tensor) -> Tensor:
    """(KL(p ‖ q) + KL(q ‖ p)) / 2, summed over the tokens. Rows of p and q alternate."""
    log_p, log_q = logits.float().log_softmax(dim=-1).unflatten(0, (-1, 2)).unbind(1)
    return ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum() / 2


@dataclass(frozen=True)
class RDrop:
    """R-Drop (Liang and others, 2021): two passes with different dropout should predict the same.

    The loss is half of both passes' loss plus `weight` times their divergence.
    """

    loss: TokenLoss
    weight: float

    def __call__(self, model: TranslationModel, batch: Batch, runtime: Runtime) -> Loss:
        head, targets = self.loss.head_for(model.output_head, batch.target.ids.repeat_interleave(2))
        with runtime.autocast():
            passes = [model(batch.source, batch.decoder_input) for _ in range(2)]
            hidden = torch.stack(passes, dim=1).flatten(0, 1)
        if both := self.loss.fused(hidden, head, targets, runtime, self._penalty):
            return Loss(both.total / 2, both.cross_entropy / 2)
        with runtime.autocast():
            logits = head(hidden).float()
        both = self.loss.plain(logits, targets)
        return Loss((both.total + self.weight * divergence(logits)) / 2, both.cross_entropy / 2)

    def _penalty(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """`weight * divergence(logits)` and its gradient, with few passes over the logits."""
        logits = logits.float().unflatten(0, (-1, 2))  # (tokens, 2, vocabulary)
        probs = logits.softmax(dim=-1)
        difference = logits[:, 0] - logits[:, 1]
        # The difference is log p - log q but for a constant, which cancels out below.
        (p, q) = probs.unbind(1)
        (under_p, under_q) = (probs @ difference[:, :, None]).unbind(1)
        gradient = torch.empty_like(probs)
        torch.add(1 - under_p, difference, out=gradient[:, 0]).mul_(p).sub_(q)
        torch.sub(1 + under_q, difference, out=gradient[:, 1]).mul_(q).sub_(p)
        half = self.weight / 2
        return half * (under_p - under_q).sum(), gradient.flatten(0, 1).mul_(half)
