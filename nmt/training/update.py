"""One update: forward and backward over its pieces, then clipping and the optimiser's step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import clip_grads_with_norm_, get_total_norm

from nmt.batch import Batch
from nmt.config.settings import OptimSettings
from nmt.device import Runtime
from nmt.errors import TrainingError
from nmt.models.interface import TranslationModel
from nmt.training.loss import fused_loss
from nmt.training.optimisers import Optimisers

_MAX_SKIPS_IN_A_ROW = 25
_FIRST_LOSS_SCALE = 2.0**14
_LOSS_SCALE_DOUBLES_AFTER = 1000


@dataclass(frozen=True)
class UpdateResult:
    """The losses are sums over the tokens."""

    tokens: int
    loss: float
    cross_entropy: float
    gradient_norm: float


def batch_loss(
    model: TranslationModel, batch: Batch, smoothing: float, runtime: Runtime
) -> tuple[Tensor, Tensor]:
    """The smoothed loss and the plain cross-entropy under teacher forcing, summed over tokens."""
    batch = batch.to(runtime.device)
    with runtime.computing():
        hidden = model(batch.source, batch.decoder_input)
    return fused_loss(
        hidden,
        model.output_weight,
        batch.target.ids,
        smoothing=smoothing,
        rows=runtime.loss_rows,
        dtype=runtime.dtype,
    )


class Updater:
    def __init__(
        self, model: TranslationModel, settings: OptimSettings, smoothing: float, runtime: Runtime
    ) -> None:
        self.model = model
        self.runtime = runtime
        self.smoothing = smoothing
        self.clip_norm = settings.clip_norm
        self.optimisers = Optimisers(model, settings, runtime)
        self.parameters = list(model.parameters())
        # Small gradients vanish in fp16, so there the loss is scaled up and they are scaled down.
        self.scales_loss = runtime.dtype == torch.float16
        self.loss_scale = _FIRST_LOSS_SCALE
        self.clean_steps = 0
        self.skips_in_a_row = 0

    def update(self, pieces: Sequence[Batch], rate: float) -> UpdateResult | None:
        """Returns None, and changes no weight, if the gradient is not finite."""
        tokens = sum(piece.target_tokens for piece in pieces)
        scale = self.loss_scale if self.scales_loss else 1.0
        sums = torch.zeros(2, device=self.runtime.device)
        for parameter in self.parameters:
            parameter.grad = None
        for piece in pieces:
            loss, cross_entropy = batch_loss(self.model, piece, self.smoothing, self.runtime)
            (loss * (scale / tokens)).backward()
            sums += torch.stack([loss.detach(), cross_entropy])

        gradients = [each.grad for each in self.parameters if each.grad is not None]
        if self.scales_loss:
            torch._foreach_div_(gradients, scale)
        norm = get_total_norm(gradients)
        result = UpdateResult(tokens, *torch.cat([sums, norm[None]]).tolist())
        if not math.isfinite(result.gradient_norm + result.loss):
            self._note_skip()
            return None
        if self.clip_norm is not None and result.gradient_norm > self.clip_norm:
            clip_grads_with_norm_(self.parameters, self.clip_norm, norm)
        self.optimisers.step(rate)
        self._note_clean_step()
        return result

    def _note_skip(self) -> None:
        self.clean_steps = 0
        self.skips_in_a_row += 1
        if self.scales_loss:
            self.loss_scale /= 2
        if self.skips_in_a_row >= _MAX_SKIPS_IN_A_ROW:
            raise TrainingError(
                f"the gradient was not finite in {self.skips_in_a_row} updates in a row. Start a "
                "new run with a lower optim.lr or more optim.warmup_steps, or try precision=fp32."
            )

    def _note_clean_step(self) -> None:
        self.skips_in_a_row = 0
        self.clean_steps += 1
        if self.scales_loss and self.clean_steps % _LOSS_SCALE_DOUBLES_AFTER == 0:
            self.loss_scale *= 2

    def state_dict(self) -> dict[str, Any]:
        return {
            "weights": self.model.state_dict(),
            "optimiser": self.optimisers.state_dict(),
            "loss_scale": self.loss_scale,
            "clean_steps": self.clean_steps,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["weights"])
        self.optimisers.load_state_dict(state["optimiser"])
        self.loss_scale, self.clean_steps = state["loss_scale"], state["clean_steps"]
