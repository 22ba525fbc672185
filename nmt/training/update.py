"""One update: forward and backward over its micro-batches, then clipping and the optimiser.

Nothing here waits for the device. Even the decision to skip a bad gradient is made there.
"""

import math
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import clip_grads_with_norm_, get_total_norm

from nmt.config.settings import OptimSettings
from nmt.data.batch import Batch
from nmt.data.batching import Shard
from nmt.device import Runtime
from nmt.models.base import TranslationModel
from nmt.system.errors import RunError
from nmt.training.distributed import ProcessGroup
from nmt.training.fast_paths import FastModel
from nmt.training.loss import Loss
from nmt.training.memory import within_memory
from nmt.training.objectives import Objective
from nmt.training.optimisers import Optimisers
from nmt.training.threads import ThreadedBackward, count_parts

_MAX_SKIPS_IN_A_ROW = 25
_FIRST_LOSS_SCALE = 2.0**14
_LOSS_SCALE_DOUBLES_AFTER = 1000


@dataclass(frozen=True)
class UpdateResult:
    """What one update measured. The two losses are sums over its tokens."""

    tokens: int
    loss: float
    cross_entropy: float
    gradient_norm: float

    @property
    def was_skipped(self) -> bool:
        return not math.isfinite(self.gradient_norm)


class _ModelWithLoss(nn.Module):
    """DDP wraps this, so that an objective may call the model in any way and several times."""

    def __init__(self, model: TranslationModel, objective: Objective, runtime: Runtime) -> None:
        super().__init__()
        self.model = model
        self.objective = objective
        self.runtime = runtime

    def forward(self, batch: Batch) -> Loss:
        return self.objective(self.model, batch.to(self.runtime.device), self.runtime)


class Updater:
    def __init__(
        self,
        model: TranslationModel,
        objective: Objective,
        settings: OptimSettings,
        runtime: Runtime,
        group: ProcessGroup,
        has_plugins: bool = False,
    ) -> None:
        self.model = model
        self.runtime = runtime
        self.group = group
        fast = FastModel(model, runtime, group.world_size)
        runtime.release_memory()  # NCCL takes its buffers when DDP first sends the weights
        with_loss = _ModelWithLoss(fast, objective, runtime)
        self.compute_loss = group.data_parallel(with_loss, has_plugins)
        self.clip_norm = settings.clip_norm
        self.optimisers = Optimisers(model, settings, runtime)
        self.parameters = list(model.parameters())
        # A plug-in may keep state, which threads would share.
        is_alone = group.world_size == 1 and not has_plugins
        parts = count_parts(model.count_parameters(), runtime) if is_alone else 1
        self.threaded = ThreadedBackward(with_loss, self.parameters, parts) if parts > 1 else None
        # Small gradients vanish in fp16, so there the loss is scaled up and they are scaled down.
        self.scales_loss = runtime.dtype == torch.float16
        self.loss_scale = torch.tensor(_FIRST_LOSS_SCALE, device=runtime.device)
        self.clean_steps = torch.tensor(0, device=runtime.device)
        self._pending: deque[tuple[int, Callable[[], list[float]]]] = deque()
        self._skips_in_a_row = 0

    def update(
        self, shard: Shard, learning_rate: float, check_stop: Callable[[], None] = lambda: None
    ) -> None:
        """Change the weights, unless the gradient is not finite or an exception is raised.

        `check_stop` is called between micro-batches, and may raise to abandon the update.
        """
        losses = self._accumulate_gradients(shard, check_stop)
        gradients = [parameter.grad for parameter in self.parameters if parameter.grad is not None]
        if self.scales_loss:
            torch._foreach_mul_(gradients, 1 / self.loss_scale)
        norm = get_total_norm(gradients)
        if self.clip_norm is not None:
            clip_grads_with_norm_(self.parameters, self.clip_norm, norm)
        is_finite = norm.isfinite()
        self.optimisers.step(learning_rate, is_finite)
        if self.scales_loss:
            self.clean_steps = (self.clean_steps + 1) * is_finite
            doubles = self.clean_steps % _LOSS_SCALE_DOUBLES_AFTER == 0
            self.loss_scale *= torch.where(is_finite, 1.0 + doubles, 0.5)
        figures = self.runtime.fetch(torch.cat([losses, norm[None]]))
        self._pending.append((shard.update_tokens, figures))

    def _accumulate_gradients(self, shard: Shard, check_stop: Callable[[], None]) -> Tensor:
        for parameter in self.parameters:
            parameter.grad = None
        # DDP takes the mean over the processes, and we want the mean over all their tokens.
        weight = shard.weight * self.group.world_size / shard.update_tokens
        scale = weight * self.loss_scale if self.scales_loss else weight
        sums = torch.zeros(2, device=self.runtime.device)
        for batch in shard.micro_batches:
            is_last = batch is shard.micro_batches[-1]
            syncing = nullcontext if is_last else getattr(self.compute_loss, "no_sync", nullcontext)
            with syncing(), self.runtime.batch():
                losses = within_memory(partial(self._backward, scale=scale), batch, self.runtime)
            sums += shard.weight * losses
            if not is_last:
                check_stop()
        self.group.all_reduce(sums)
        return sums

    def _backward(self, batch: Batch, scale: float | Tensor) -> Tensor:
        if self.threaded and (losses := self.threaded(batch, scale)) is not None:
            return losses
        loss: Loss = self.compute_loss(batch)
        (loss.total * scale).backward()
        return torch.stack([loss.total.detach(), loss.cross_entropy])

    def results(self, *, wait: bool) -> list[UpdateResult]:
        """The new results. Without `wait`, the newest stays pending, to keep a GPU busy."""
        results = []
        while len(self._pending) > (0 if wait else 1):
            tokens, figures = self._pending.popleft()
            results.append(UpdateResult(tokens, *figures()))
            self._skips_in_a_row = self._skips_in_a_row + 1 if results[-1].was_skipped else 0
        if self._skips_in_a_row >= _MAX_SKIPS_IN_A_ROW:
            raise RunError(
                f"the gradient was not finite in {self._skips_in_a_row} updates in a row. Start a "
                "new run with a lower optim.lr or more optim.warmup_steps"
                + (", or try precision=fp32." if self.runtime.is_half else ".")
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
