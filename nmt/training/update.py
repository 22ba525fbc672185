"""One update: forward and backward over its pieces, then clipping and the optimiser's step.

Nothing in it waits for the device. Even the decision to skip a bad gradient is made there.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import clip_grads_with_norm_, get_total_norm

from nmt.batch import Batch
from nmt.config.settings import OptimSettings
from nmt.device import Runtime
from nmt.errors import PieceTooLarge, RunError
from nmt.hardware import is_out_of_memory
from nmt.models.interface import TranslationModel
from nmt.training.feed import Share
from nmt.training.loss import fused_loss
from nmt.training.optimisers import Optimisers
from nmt.training.team import Team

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

    @property
    def was_skipped(self) -> bool:
        return not math.isfinite(self.gradient_norm)


def batch_loss(
    model: nn.Module, output_weight: Tensor, batch: Batch, smoothing: float, runtime: Runtime
) -> tuple[Tensor, Tensor]:
    """The smoothed loss and the plain cross-entropy under teacher forcing, summed over tokens."""
    batch = batch.to(runtime.device)
    with runtime.computing():
        hidden = model(batch.source, batch.decoder_input)
    return fused_loss(
        hidden,
        output_weight,
        batch.target.ids,
        smoothing=smoothing,
        rows=runtime.loss_rows,
        dtype=runtime.dtype,
    )


@contextmanager
def blaming_size(piece: Batch, runtime: Runtime) -> Iterator[None]:
    """Turn a want of memory into `PieceTooLarge`, as long as a smaller piece is possible."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        if piece.source.is_token.size(0) == 1:
            raise RunError(
                f"{runtime.device} has too little memory for even one pair. Free some, or start a "
                "new run with a smaller model or a lower data.max_tokens."
            ) from None
        tokens = max(piece.source.is_token.numel(), piece.target.is_token.numel())
        raise PieceTooLarge(tokens // 2) from None


class Updater:
    def __init__(
        self,
        model: TranslationModel,
        settings: OptimSettings,
        smoothing: float,
        runtime: Runtime,
        team: Team,
    ) -> None:
        self.model, self.runtime, self.team = model, runtime, team
        self.replica = team.replicated(model)
        self.smoothing = smoothing
        self.clip_norm = settings.clip_norm
        self.optimisers = Optimisers(model, settings, runtime)
        self.parameters = list(model.parameters())
        # Small gradients vanish in fp16, so there the loss is scaled up and they are scaled down.
        self.scales_loss = runtime.dtype == torch.float16
        self.loss_scale = torch.tensor(_FIRST_LOSS_SCALE, device=runtime.device)
        self.clean_steps = torch.tensor(0, device=runtime.device)
        self._on_their_way: deque[tuple[int, Callable[[], list[float]]]] = deque()
        self._skips_in_a_row = 0

    def update(
        self, share: Share, rate: float, between_pieces: Callable[[], None] | None = None
    ) -> None:
        """A gradient that is not finite changes nothing. All processes have the same gradient.

        `PieceTooLarge`, or an exception from `between_pieces`, changes nothing either.
        """
        losses = self._accumulate_gradients(share, between_pieces)
        gradients = [each.grad for each in self.parameters if each.grad is not None]
        if self.scales_loss:
            torch._foreach_mul_(gradients, 1 / self.loss_scale)
        norm = get_total_norm(gradients)
        if self.clip_norm is not None:
            clip_grads_with_norm_(self.parameters, self.clip_norm, norm)
        is_finite = norm.isfinite()
        self.optimisers.step(rate, is_finite)
        if self.scales_loss:
            self.clean_steps = (self.clean_steps + 1) * is_finite
            doubles = self.clean_steps % _LOSS_SCALE_DOUBLES_AFTER == 0
            self.loss_scale *= torch.where(is_finite, 1.0 + doubles, 0.5)
        figures = self.runtime.fetch(torch.cat([losses, norm[None]]))
        self._on_their_way.append((share.update_tokens, figures))

    def _accumulate_gradients(
        self, share: Share, between_pieces: Callable[[], None] | None
    ) -> Tensor:
        for parameter in self.parameters:
            parameter.grad = None
        # DDP takes the mean over the processes, and we want the mean over all their tokens.
        weight = share.counts * self.team.size / share.update_tokens
        scale = weight * self.loss_scale if self.scales_loss else weight
        sums = torch.zeros(2, device=self.runtime.device)
        for piece in share.pieces:
            is_last = piece is share.pieces[-1]
            syncing = nullcontext if is_last else getattr(self.replica, "no_sync", nullcontext)
            with syncing(), blaming_size(piece, self.runtime):
                loss, cross_entropy = batch_loss(
                    self.replica, self.model.output_weight, piece, self.smoothing, self.runtime
                )
                (loss * scale).backward()
            sums += share.counts * torch.stack([loss.detach(), cross_entropy])
            if between_pieces and not is_last:
                between_pieces()
        self.team.add_up(sums)
        return sums

    def results(self, *, wait: bool) -> list[UpdateResult]:
        """The new results. Unless we wait, the last update's stays behind, to keep a GPU busy."""
        results = []
        while len(self._on_their_way) > (0 if wait else 1):
            tokens, figures = self._on_their_way.popleft()
            results.append(UpdateResult(tokens, *figures()))
            self._skips_in_a_row = self._skips_in_a_row + 1 if results[-1].was_skipped else 0
        if self._skips_in_a_row >= _MAX_SKIPS_IN_A_ROW:
            raise RunError(
                f"the gradient was not finite in {self._skips_in_a_row} updates in a row. Start a "
                "new run with a lower optim.lr or more optim.warmup_steps, or try precision=fp32."
            )
        return results

    def state_dict(self) -> dict[str, Any]:
        return {
            "weights": self.model.state_dict(),
            "optimiser": self.optimisers.state_dict(),
            "loss_scale": self.loss_scale.item(),
            "clean_steps": self.clean_steps.item(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["weights"])
        self.optimisers.load_state_dict(state["optimiser"])
        self.loss_scale.fill_(state["loss_scale"])
        self.clean_steps.fill_(state["clean_steps"])
