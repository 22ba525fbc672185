"""Recording a module's forward and backward pass as CUDA graphs, which the host starts in one call.

A graph holds for one shape of the inputs. All graphs share their memory, so only one forward pass
at a time can wait for its backward pass. Whatever cannot be replayed runs as usual.
"""

import pickle
import random
import weakref
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from nmt.device import Runtime, without_autocast

_MAX_RECORDINGS = 128


@dataclass(frozen=True)
class _Recording:
    """The two graphs, and the tensors that they read and write."""

    forward: torch.cuda.CUDAGraph
    backward: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor
    output_gradient: Tensor
    gradients: list[Tensor]


class CudaGraphs(nn.Module):
    """`module` takes tensors that need no gradient, and gives one tensor."""

    def __init__(self, module: nn.Module, runtime: Runtime) -> None:
        super().__init__()
        self.module = module
        self.runtime = runtime
        self.weights = {name: w for name, w in module.named_parameters() if w.requires_grad}
        self.recordings: dict[Hashable, _Recording] = {}
        self.may_record = runtime.is_cuda
        self._all_weights = list(module.parameters())
        self._seen: set[Hashable] = set()
        self._waiting: weakref.WeakSet[Any] = weakref.WeakSet()  # for its backward pass

    def forward(self, *inputs: Tensor) -> Tensor:
        if self._waiting or not torch.is_grad_enabled():
            return self.module(*inputs)
        # A graph reads the weights by address, and an optimiser of the user's may move them.
        addresses = hash(tuple(map(Tensor.data_ptr, self._all_weights)))
        key = self.training, addresses, *(each.shape for each in inputs)
        if key in self._seen and key not in self.recordings and self._has_room():
            before = _random_state_of_the_host()
            self.recordings[key] = self._record(inputs)
            if _random_state_of_the_host() != before:  # a graph would repeat that draw for ever
                self.recordings.clear()
                self.may_record = False
        if recording := self.recordings.get(key):
            return _Replay.apply(recording, self._waiting, inputs, *self.weights.values())
        self._seen.add(key)  # a shape's first pass loads its kernels, which a recording could not
        return self.module(*inputs)

    def _has_room(self) -> bool:
        """The graphs keep their memory, and a pass without one must still fit beside them."""
        self.may_record = (
            self.may_record
            and len(self.recordings) < _MAX_RECORDINGS
            and (self.runtime.free_bytes() or 0) > 2 * torch.cuda.max_memory_allocated()
        )
        return self.may_record

    def _record(self, given: Sequence[Tensor]) -> _Recording:
        earlier = next(iter(self.recordings.values()), None)
        pool = earlier.forward.pool() if earlier else torch.cuda.graph_pool_handle()
        weights = self.weights.values()
        gradients = earlier.gradients if earlier else list(map(torch.empty_like, weights))
        # Other threads pin batches and write checkpoints meanwhile.
        recording = partial(torch.cuda.graph, pool=pool, capture_error_mode="thread_local")
        # Autograd ties the real weights to the default stream, which a recording must not touch.
        aliases: dict[str, Tensor] = {
            name: nn.Parameter(weight.detach()) for name, weight in self.weights.items()
        }
        inputs = [each.clone() for each in given]
        forward = torch.cuda.CUDAGraph()
        backward = torch.cuda.CUDAGraph()
        with recording(forward):
            output = torch.func.functional_call(self.module, aliases, tuple(inputs))
        output_gradient = torch.empty_like(output)
        with recording(backward), without_autocast(output):
            found = torch.autograd.grad(output, list(aliases.values()), output_gradient)
            torch._foreach_copy_(gradients, found)
        return _Recording(forward, backward, inputs, output.detach(), output_gradient, gradients)


def _random_state_of_the_host() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()))


class _Replay(torch.autograd.Function):
    """Its results are copies, because the next replay overwrites the graphs' own."""

    @staticmethod
    def forward(
        ctx: Any, recording: _Recording, waiting: Any, inputs: Sequence[Tensor], *weights: Tensor
    ) -> Tensor:
        torch._foreach_copy_(recording.inputs, list(inputs))
        recording.forward.replay()
        ctx.recording = recording
        ctx.waiting = waiting
        waiting.add(ctx)
        return recording.output.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        if ctx not in ctx.waiting:
            raise RuntimeError("A CUDA graph allows one backward pass for each forward pass.")
        ctx.waiting.remove(ctx)
        ctx.recording.output_gradient.copy_(gradient)
        ctx.recording.backward.replay()
        return None, None, None, *torch._foreach_mul(ctx.recording.gradients, 1.0)
