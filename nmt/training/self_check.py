"""Choose the fastest kernels that give the plain path's loss and gradients on this machine."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from nmt.config.settings import TrainSettings
from nmt.data.batch import Batch, Packed
from nmt.data.batching import micro_batches
from nmt.data.id_store import EncodedPairs, Integers
from nmt.device import Kernels, Runtime
from nmt.models.base import TranslationModel
from nmt.system.console import log
from nmt.system.errors import RunError, UserError
from nmt.training import memory
from nmt.training.distributed import ProcessGroup
from nmt.training.fast_paths import FastModel
from nmt.training.objectives import Objective

# `train.compile=auto` compiles for a run on a GPU that is expected to take at least this long.
COMPILE_MINUTES = 10
# With fewer pairs or tokens, a switched ReLU would count too much.
_PAIRS = 16
_TOKENS = 512
_LENGTH_BANDS = 3
# A fast path may be this many times as far from fp32 as the plain path is, plus a share of the
# value. That allows for the few ReLUs that rounding switches.
_TIMES_PLAIN_ERROR = 3
_SHARE_IN_FP32 = 0.01
_SHARE_IN_HALF = 0.05
_NAMES = {"compiled": "The compiled layers", "fused": "The fused kernels"}


def wants_compiling(
    settings: TrainSettings, parameters: int, epoch_tokens: int, runtime: Runtime
) -> bool:
    """`auto` goes by the whole budget and a nominal speed, so a resumed run decides alike."""
    if settings.compile != "auto":
        return settings.compile
    tokens = settings.batch_tokens * (settings.max_steps or math.inf)
    flops = 6 * parameters * min(tokens, epoch_tokens * (settings.max_epochs or math.inf))
    minutes = min(flops / runtime.nominal_flops / 60, settings.max_minutes or math.inf)
    return minutes >= COMPILE_MINUTES and not runtime.is_cpu  # a CPU gains nothing


@dataclass(frozen=True)
class SelfCheck:
    model: TranslationModel
    objective: Objective
    pairs: EncodedPairs
    settings: TrainSettings
    group: ProcessGroup

    def choose(self, runtime: Runtime, tokens: int) -> tuple[Runtime, int]:
        """The runtime to train with, and a micro-batch size of at most `tokens` that fits it."""
        parameters = self.model.count_parameters()
        compiles = wants_compiling(self.settings, parameters, len(self.pairs.target.ids), runtime)
        if self.settings.compile is True and not self.model.layers:
            log.warning("This architecture has no layers to compile, so train.compile is ignored.")
        candidates: list[Kernels] = ["compiled"] if compiles and self.model.layers else []
        if candidates:
            log.info("Compiling the layers, which takes a minute or more the first time.")
        candidates += ["fused", "plain"]
        for kernels in candidates[:-1]:
            fast = replace(runtime, kernels=kernels)
            fitting = tokens
            try:
                fitting = self._fitting(fast, tokens)  # first, to compile for full-sized batches
                problem = self.mismatch(fast, fitting)
            except (RunError, UserError):
                raise
            except Exception as error:
                cause = getattr(error, "inner_exception", error)  # the compiler wraps its errors
                problem = f"{type(cause).__name__}: {''.join(str(cause).strip().splitlines()[:1])}"
            if problem:
                self._try_plain_path(runtime, tokens)
            self.model.zero_grad()
            if not (problems := list(filter(None, self.group.all_gather(problem)))):
                return fast, fitting
            log.warning(f"{_NAMES[kernels]} are not used, so training is slower. {problems[0]}")
        runtime = replace(runtime, kernels=candidates[-1])
        return runtime, self._fitting(runtime, tokens)

    def _try_plain_path(self, runtime: Runtime, tokens: int) -> None:
        """If this fails too, the fault is the model's, and its own error should show."""
        plain = replace(runtime, kernels="plain")
        longest = np.maximum(self.pairs.source.lengths, self.pairs.target.lengths).argmax()
        batch = next(micro_batches(self.pairs, np.array([longest]), tokens)).to(runtime.device)
        memory.within_memory(lambda pair: self.objective(self.model, pair, plain), batch, runtime)

    def mismatch(self, fast: Runtime, tokens: int) -> str | None:
        """How this runtime differs from the plain path, if by more than rounding.

        The compiler chooses its kernels by size, so the fast path gets full micro-batches of
        short, middling and long pairs. They hold copies of a few pairs, which the plain path,
        with all its logits in memory, needs only once.
        """
        lengths = np.maximum(self.pairs.source.lengths, self.pairs.target.lengths)
        tokens = min(tokens, self.settings.batch_tokens // self.group.world_size)
        order = lengths.argsort(kind="stable")
        for band in np.array_split(order, min(_LENGTH_BANDS, len(order))):
            longest = int(lengths[band[-1]])
            rows = max(2, tokens // longest)  # a single row is never compiled
            count = min(rows, max(_PAIRS, _TOKENS // longest))
            chosen = band[np.linspace(len(band) - 1, 0, count).astype(np.int64)]
            copies = 1 if fast.is_cpu and fast.kernels == "fused" else rows // count
            if problem := self._mismatch_on(chosen, copies, fast):
                return problem
        return None

    def _mismatch_on(self, chosen: Integers, copies: int, fast: Runtime) -> str | None:
        plain = replace(fast, kernels="plain")
        exact = self._results(replace(plain, dtype=torch.float32), chosen)
        rounded = self._results(plain, chosen) if fast.is_half else exact
        tested = self._results(fast, chosen, copies)
        if not all(value.isfinite().all() for value in exact.values()):
            return None  # the fast path is not at fault, and training reports such gradients
        # Some gradients are zero but for rounding, such as that of the keys' bias.
        allowed = _SHARE_IN_HALF if fast.is_half else _SHARE_IN_FP32
        least = 0.1 * torch.stack([value.norm() for value in exact.values()]).median()
        for name, truth in exact.items():
            share = allowed * truth.norm().clamp(min=least) * (0.1 if name == "the loss" else 1)
            error = (tested.get(name, 0) - truth).norm()
            if not error <= _TIMES_PLAIN_ERROR * (rounded[name] - truth).norm() + share:
                return f"In a test, {name} was {error / truth.norm():.1%} off the plain path's."
        return None

    def _results(self, runtime: Runtime, chosen: Integers, copies: int = 1) -> dict[str, Tensor]:
        """The loss and the gradients without dropout, for each copy of these pairs."""
        rows = np.tile(chosen, copies)
        sides = (side.take(rows) for side in (self.pairs.source, self.pairs.target))
        batch = Batch(*(Packed.from_flat(*side) for side in sides)).to(runtime.device)
        model = FastModel(self.model, runtime, self.group.world_size)
        model.zero_grad()
        try:
            torch.manual_seed(0)  # an objective may have noise of its own
            loss = self.objective(model.eval(), batch, runtime).total / _PAIRS
            loss.backward()
        finally:
            model.train()
        return {"the loss": loss.detach() / copies} | {
            f"the gradient of {name}": weight.grad / copies
            for name, weight in self.model.named_parameters()
            if weight.grad is not None
        }

    def _fitting(self, runtime: Runtime, tokens: int) -> int:
        if runtime.is_cpu:  # a trial is useless there: the system kills before torch can raise
            return tokens
        model = FastModel(self.model, runtime, self.group.world_size)
        in_update = self.settings.batch_tokens
        return memory.try_tokens(tokens, in_update, model, self.objective, self.pairs, runtime)
