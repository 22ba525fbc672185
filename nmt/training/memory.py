"""The size of a micro-batch: estimated from the free memory, tried, and halved when it fails."""

import gc
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import numpy as np
import torch

from nmt.config.architectures import Architecture
from nmt.data.batch import Batch
from nmt.data.batching import micro_batches
from nmt.data.id_store import EncodedPairs
from nmt.device import Runtime, is_out_of_memory
from nmt.models.base import TranslationModel
from nmt.store.run_dir import RunDir
from nmt.system.console import log
from nmt.system.errors import RunError
from nmt.system.memory import available_bytes
from nmt.training.objectives import Objective

Result = TypeVar("Result")

# The least and the most in a micro-batch
_CPU_TOKENS = 512, 4096
_CUDA_TOKENS = 1024, 32_768  # its attention takes under 65,536 rows
_SHARE_FOR_TRAINING = 0.9  # of the free memory
_USABLE_SHARE = 0.75  # the rest is for fragmentation and the backward pass's temporaries
_BYTES_PER_LOGIT = 12
_LATER_COPIES = 3  # of the weights, not yet allocated: the optimiser's two moments, DDP's bucket


class OutOfMemory(RunError):
    """A micro-batch did not fit the device. The update has changed nothing."""

    def __init__(self, smaller_tokens: int) -> None:
        super().__init__(smaller_tokens)
        self.smaller_tokens = smaller_tokens

    def __str__(self) -> str:
        return (
            "a training process ran out of memory. The same command resumes with smaller "
            "micro-batches. If the machines share no folder, add "
            f"train.piece_tokens={self.smaller_tokens}."
        )


def within_memory(function: Callable[[Batch], Result], batch: Batch, runtime: Runtime) -> Result:
    """Do the work. If memory runs out, free it and raise `OutOfMemory` with a smaller size."""
    try:
        return function(batch)
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
    # The traceback holds the activations, and from Python 3.12 it can be part of a cycle.
    gc.collect()
    if batch.source.is_token.size(0) == 1:
        raise RunError(
            f"{runtime.device} has too little memory for even one pair. Free some, or start a "
            "new run with a smaller model or a lower data.max_tokens."
        )
    raise OutOfMemory(max(batch.source.is_token.numel(), batch.target.is_token.numel()) // 2)


def estimate_tokens(shape: Architecture, trained: int, vocab_size: int, runtime: Runtime) -> int:
    """The tokens that should fit in a micro-batch. The weights must be on the device already."""
    fixed = _bytes_per_parameter(runtime) * trained + _logit_bytes(vocab_size, runtime)
    per_token = shape.activation_bytes_per_token(runtime.dtype.itemsize)
    fitting = int(_USABLE_SHARE * (_free_bytes(runtime) - fixed)) // per_token
    least, most = _token_range(runtime)
    return min(max(fitting // 512 * 512, least), most)


def missing_bytes(
    shape: Architecture, model: TranslationModel, vocab_size: int, runtime: Runtime
) -> int:
    """What the device lacks for the smallest micro-batch. The model is not on it yet."""
    per_token = shape.activation_bytes_per_token(runtime.dtype.itemsize)
    needed = _token_range(runtime)[0] * per_token + _logit_bytes(vocab_size, runtime)
    needed += 4 * model.count_parameters()
    needed += _bytes_per_parameter(runtime) * model.count_parameters(trained=True)
    return needed - int(_SHARE_FOR_TRAINING * _free_bytes(runtime))


def _free_bytes(runtime: Runtime) -> int:
    return free if (free := runtime.free_bytes()) is not None else available_bytes()


def _token_range(runtime: Runtime) -> tuple[int, int]:
    return _CUDA_TOKENS if runtime.is_cuda else _CPU_TOKENS


def _bytes_per_parameter(runtime: Runtime) -> int:
    """A gradient, its parts and two moments. A GPU adds DDP's bucket and half-precision copies."""
    return 24 if runtime.is_cuda else 16


def _logit_bytes(vocab_size: int, runtime: Runtime) -> int:
    return _BYTES_PER_LOGIT * runtime.loss_rows * vocab_size


def try_tokens(
    tokens: int,
    batch_tokens: int,
    model: TranslationModel,
    objective: Objective,
    pairs: EncodedPairs,
    runtime: Runtime,
) -> int:
    """Halve the size until a micro-batch of the longest pair fits, and one of the shortest.

    Many short pairs are the worst case for fused attention, which rounds each length up.
    """

    def backward(batch: Batch) -> None:
        objective(model, batch.to(runtime.device), runtime).total.backward()

    lengths = pairs.source.lengths + pairs.target.lengths
    untried = [int(lengths.argmax()), int(lengths.argmin())]
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    reserved = [torch.empty_like(weight) for weight in trained * _LATER_COPIES]
    try:
        while untried:
            count = max(1, batch_tokens // int(pairs.target.lengths[untried[0]]))
            batch = next(micro_batches(pairs, np.full(count, untried[0]), tokens))
            try:
                within_memory(backward, batch, runtime)
                del untried[0]
            except OutOfMemory as error:
                tokens = error.smaller_tokens
        return tokens
    finally:
        reserved.clear()
        model.zero_grad()


def within_saved_limit(tokens: int, run: RunDir, runtime: Runtime) -> int:
    if limit := run.read_memory_limits().get(str(runtime)):
        tokens = min(tokens, limit)
        log.info(f"Memory ran out earlier, so micro-batches have at most {tokens:,} tokens.")
    return tokens


def save_limit(tokens: int, run: RunDir, runtime: Runtime) -> None:
    with suppress(FileNotFoundError):  # a process on another machine may not see the run directory
        run.write_memory_limits(run.read_memory_limits() | {str(runtime): tokens})
