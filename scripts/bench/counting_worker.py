"""Counts one update on meta tensors.

Meta tensors have shapes but no data, and get neither autocast nor CUDA's fused kernels. `AsOnCuda`
supplies both, and `Count` sees the operations that result.
"""

import json
import sys
import weakref
from collections import defaultdict
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

from nmt.data.batch import Batch, Packed
from nmt.data.batching import Shard
from nmt.device import Runtime
from nmt.job.compose import compose_request
from nmt.models import build_model
from nmt.training import fused_loss, update
from nmt.training.distributed import ProcessGroup
from nmt.training.objectives import build_objective

aten = torch.ops.aten
HALF = torch.bfloat16
# Sentences of up to 32 tokens. A tenth of the padded places are empty, as in WMT's batches.
LONGEST = 32
SHORTEST = 26
NO_KERNEL = {"empty", "empty_like", "new_empty", "empty_strided", "_unsafe_view", "lift_fresh"}
# These touch only the indexed part of their first argument.
GATHERS = {"gather", "index", "index_select", "embedding"}
SCATTERS = {"scatter_", "index_put_", "index_copy_", "index_add_"}
WRITES_ONLY = {"copy_", "fill_", "zero_", "_foreach_copy_"}
READS_NOTHING = {"new_zeros", "zeros_like", "ones_like", "full_like"}


class AsOnCuda(TorchFunctionMode):
    """CUDA's autocast, for the functions that our models call, and its fused kernels."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is functional.linear:
            args = [None if each is None else each.to(HALF) for each in args]
        elif function is functional.layer_norm:  # we call torch.layer_norm only outside autocast
            args = args[0].float(), *args[1:]
        elif function is functional.dropout:
            return torch.native_dropout(args[0], kwargs["p"], True)[0]
        elif function is functional.scaled_dot_product_attention:
            return fused_attention(*args, **kwargs)
        return function(*args, **kwargs)


def fused_attention(q, k, v, mask=None, rate=0.0, is_causal=False, scale=None):
    if mask is None:
        return aten._scaled_dot_product_flash_attention(q, k, v, rate, is_causal, scale=scale)[0]
    bias = torch.where(mask, q.new_zeros(()), q.new_full((), -torch.inf))
    bias = functional.pad(bias, (0, 8))[..., : k.size(2)]  # CUDA aligns its rows
    bias = bias.expand(*q.shape[:3], k.size(2))
    return aten._scaled_dot_product_efficient_attention(q, k, v, bias, True, scale=scale)[0]


def size_of(values) -> int:
    """The bytes of these tensors. A broadcast dimension is read once."""
    return sum(
        each.element_size()
        * int(np.prod([n for n, step in zip(each.shape, each.stride(), strict=True) if step]))
        for each in tree_leaves(values)
        if isinstance(each, Tensor)
    )


class Count(TorchDispatchMode):
    """An operation is whatever starts a kernel. It moves its inputs and its outputs."""

    def __init__(self) -> None:
        super().__init__()
        self.phase = "forward"
        self.live = 0
        self.sizes = {}
        self.reset()

    def reset(self) -> None:
        self.phases = defaultdict(lambda: [0, 0, 0])
        self.by_name = defaultdict(lambda: [0, 0])
        self.peak = self.live

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = operation.overloadpacket.__name__
        result = operation(*args, **kwargs)
        tensors = [each for each in tree_leaves((args, result)) if isinstance(each, Tensor)]
        for tensor in tensors:
            self._track(tensor)
        if operation.is_view or name in NO_KERNEL or not any(each.is_meta for each in tensors):
            return result
        flop_of = flop_registry.get(aten.addmm if name == "addmm_" else operation.overloadpacket)
        flop = flop_of(*args, **kwargs, out_val=result) if flop_of else 0
        moved = 0 if flop_of else self._moved(name, args, result)
        self.phases[self.phase] = [
            a + b for a, b in zip(self.phases[self.phase], (1, flop, moved), strict=True)
        ]
        self.by_name[name] = [a + b for a, b in zip(self.by_name[name], (1, moved), strict=True)]
        return result

    @staticmethod
    def _moved(name: str, args, result) -> int:
        if name in GATHERS:
            return size_of(args[1:]) + 2 * size_of(result)
        if name in SCATTERS:
            return size_of(args[1:]) + size_of(args[-1])
        if name in READS_NOTHING:
            return size_of(result)
        if name in WRITES_ONLY:
            return size_of(args)
        if name == "_fused_adamw_":  # it writes the weights and both moments
            return size_of(args) + 3 * size_of(args[0])
        return size_of(args) + size_of(args[0] if name.endswith("_") else result)

    def _track(self, tensor: Tensor) -> None:
        storage = tensor.untyped_storage()
        if tensor.is_meta and id(storage) not in self.sizes:
            self.sizes[id(storage)] = storage.nbytes()
            self.live += storage.nbytes()
            self.peak = max(self.peak, self.live)
            weakref.finalize(storage, self._free, id(storage))

    def _free(self, key: int) -> None:
        self.live -= self.sizes.pop(key)

    def during(self, phase: str, then: str, function):
        def counted(*args, **kwargs):
            self.phase = phase
            result = function(*args, **kwargs)
            self.phase = then
            return result

        return counted


def synthetic_batch(tokens: int) -> Batch:
    random = np.random.default_rng(0)
    lengths = random.integers(SHORTEST, LONGEST + 1, (2, tokens))
    lengths = lengths[:, : lengths[1].cumsum().searchsorted(tokens, side="right")]
    return Batch(*(Packed.from_flat(np.zeros(side.sum()), side) for side in lengths))


def updater_for(settings, runtime: Runtime):
    with runtime.device:
        model = build_model(settings.model, settings.tokenizer.vocab_size)
    objective = build_objective(settings.train)
    return update.Updater(model, objective, settings.optim, runtime, ProcessGroup())


def main() -> None:
    settings = compose_request(sys.argv[1:]).settings
    count = Count()
    runtime = Runtime(torch.device("meta"), HALF)
    batch = synthetic_batch(settings.train.batch_tokens)
    fusing = "torch.utils._foreach_utils._get_{}_kernels_supported_devices"
    with ExitStack() as stack:
        for target, replacement in {
            "nmt.device.Runtime.is_cuda": True,  # for fused Adam
            "nmt.device.Runtime.autocast": lambda _: AsOnCuda(),
            "nmt.device.Runtime.fetch": lambda *_: None,
            fusing.format("foreach"): lambda: ["meta"],
            "torch.optim.optimizer._get_fused_kernels_supported_devices": lambda: ["meta"],
            "nmt.training.fused_loss._FusedLoss.forward": count.during(
                "loss", "backward", fused_loss._FusedLoss.forward
            ),
            "nmt.training.update.get_total_norm": count.during(
                "optimiser", "optimiser", update.get_total_norm
            ),
        }.items():
            stack.enter_context(patch(target, replacement))
        stack.enter_context(count)
        updater = updater_for(settings, runtime)
        for _ in range(2):  # the first update makes the optimiser's state
            count.reset()
            count.phase = "forward"
            updater.update(Shard([batch], batch.target_tokens), 1e-4)
    padding = 1 - batch.target_tokens / batch.target.is_token.numel()
    counts = {"phases": count.phases, "by_name": count.by_name, "peak": count.peak}
    print(json.dumps(counts | {"tokens": batch.target_tokens, "padding": padding}))


if __name__ == "__main__":
    main()
