"""What this machine has, and everything that differs between a CPU and a GPU."""

import ctypes
import functools
import gc
import os
import platform
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import torch
from torch import Tensor

from nmt.config.architectures import Architecture
from nmt.config.settings import Precision
from nmt.device.choice import claim_gpu as claim_gpu
from nmt.device.choice import find_device as find_device
from nmt.device.process_state import CUDA_ATTENTION, MPS_GRAPHS, PLAIN_ATTENTION

Item = TypeVar("Item")
Result = TypeVar("Result")
Kernels = Literal["plain", "fused", "compiled"]

_MAX_WORKERS = 4  # more threads would only wait for the GIL
_THREAD_COUNT_LOCK = threading.Lock()
_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# Estimated TFLOP/s of one multiprocessor in training, in half precision, from this generation on.
_HALF_TFLOPS = {
    (7, 0): 0.5,
    (7, 5): 0.3,
    (8, 0): 0.8,
    (8, 6): 0.45,
    (9, 0): 1.15,
    (10, 0): 2.0,
    (11, 0): 0.6,
}
_FP32_TFLOPS = 0.1
_SEARCH_BYTES_PER_SENTENCE = 40e6  # several times what the big model needs


@dataclass(frozen=True)
class Runtime:
    """A device, and the precision of the matrix products on it. Weights always stay in fp32."""

    device: torch.device
    dtype: torch.dtype
    kernels: Kernels = "fused"  # training's self-check chooses among them

    @classmethod
    def for_training(cls, device_name: str, precision: Precision) -> "Runtime":
        device = find_device(device_name)
        dtype = fastest_dtype(device) if precision == "auto" else _DTYPES[precision]
        return cls(device, dtype)

    @classmethod
    def for_translating(cls, device_name: str, precision: Precision) -> "Runtime":
        """Like `for_training`, but a CPU defaults to fp32, so batching changes no translation."""
        runtime = cls.for_training(device_name, precision)
        _allow_forks()
        is_default_cpu = precision == "auto" and runtime.is_cpu
        return cls(runtime.device, torch.float32) if is_default_cpu else runtime

    def within_range(self, shape: Architecture, precision: str) -> "Runtime":
        """With fp32 in place of a default of fp16 that the model would overflow."""
        shape.check_precision(precision)
        overflows = self.dtype == torch.float16 and shape.overflows_fp16
        return replace(self, dtype=torch.float32) if overflows else self

    def __str__(self) -> str:
        if self.is_cuda:
            return f"{torch.cuda.get_device_name(self.device)}, {self.precision}"
        if self.is_cpu:
            return f"CPU, {torch.get_num_threads()} threads, {self.precision}"
        return f"{self.device}, {self.precision}"

    @property
    def precision(self) -> str:
        return next(name for name, dtype in _DTYPES.items() if dtype == self.dtype)

    @property
    def is_cpu(self) -> bool:
        return self.device.type == "cpu"

    @property
    def is_cuda(self) -> bool:
        return self.device.type == "cuda"

    @property
    def is_half(self) -> bool:
        return self.dtype != torch.float32

    @property
    def uncompiled(self) -> "Runtime":
        return replace(self, kernels="fused") if self.kernels == "compiled" else self

    @property
    def loss_rows(self) -> int:
        """How many rows of logits exist at once. On a CPU they should fit in the cache."""
        return 512 if self.is_cpu else 4096

    @property
    def search_sentences(self) -> int:
        """How many sentences of usual length are searched at once."""
        if not self.is_cuda:
            return 64 if self.is_cpu else 512
        memory = torch.cuda.get_device_properties(self.device).total_memory
        return max(64, int(memory / _SEARCH_BYTES_PER_SENTENCE))

    @property
    def muon_dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.dtype == torch.bfloat16 else torch.float32

    @property
    def nominal_flops(self) -> float:
        """A rough training speed, for the choices that must not depend on a clock."""
        if self.is_cpu:
            return 30e9 * torch.get_num_threads() ** 0.9 * (2.5 if self.is_half else 1)
        if not self.is_cuda:
            return 30e12 if self.is_half else 4e12
        card = torch.cuda.get_device_properties(self.device)
        rates = [rate for first, rate in _HALF_TFLOPS.items() if first <= (card.major, card.minor)]
        tflops = rates[-1] if rates and self.is_half else _FP32_TFLOPS
        return 1e12 * tflops * card.multi_processor_count

    def autocast(self) -> AbstractContextManager[object]:
        """A context with mixed precision and our choice of attention kernels."""
        stack = ExitStack()
        if self.is_half:
            stack.enter_context(torch.autocast(self.device.type, self.dtype))
        if self.kernels == "plain":
            stack.enter_context(PLAIN_ATTENTION)
        elif self.is_cuda:
            stack.enter_context(CUDA_ATTENTION)
        return stack

    def inference(self) -> AbstractContextManager[object]:
        """No gradients. In inference mode, autocast would cast each weight at every step."""
        return torch.no_grad() if self.is_half else torch.inference_mode()

    def batch(self) -> AbstractContextManager[object]:
        """The context for the work on one batch, which bounds what the device keeps from it."""
        return MPS_GRAPHS.batch() if self.device.type == "mps" else nullcontext()

    def without_compiling(self) -> AbstractContextManager[object]:
        """A batch that fits none of the graphs that are compiled by now runs uncompiled."""
        is_compiled = self.kernels == "compiled"
        return torch.compiler.set_stance("eager_on_recompile") if is_compiled else nullcontext()

    def wait(self) -> None:
        """Wait until the device has done all that it was given."""
        if self.device.type not in ("cpu", "meta"):
            torch.accelerator.synchronize(self.device)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`map` in threads. On a CPU, a thread for each item beats threads in each operation."""
        if not self.is_cpu or len(items) <= 1:
            return [function(item) for item in items]
        with _THREAD_COUNT_LOCK:
            threads = torch.get_num_threads()
            workers = min(threads, len(items), _MAX_WORKERS)
            pool = ThreadPoolExecutor(workers, "", torch.set_num_threads, (threads // workers,))
            try:
                return list(pool.map(function, items))
            finally:
                pool.shutdown(cancel_futures=True)
                torch.set_num_threads(threads)  # the workers' setting became the default

    def make_current(self) -> None:
        """Select this GPU in the calling thread. Each thread has its own current GPU."""
        if self.is_cuda:
            torch.cuda.set_device(self.device)

    def release_memory(self) -> None:
        """Give back what torch has cached. NCCL and CTranslate2 cannot allocate from that cache."""
        if self.is_cuda:
            torch.cuda.empty_cache()

    def free_bytes(self) -> int | None:
        if not self.is_cuda:
            return None
        self.release_memory()
        return torch.cuda.mem_get_info(self.device)[0]

    def pinned(self, tensor: Tensor) -> Tensor:
        """Pin a tensor's memory, so that copying it to the GPU does not block the host."""
        return tensor.pin_memory() if self.is_cuda else tensor

    def fetch(self, tensor: Tensor) -> Callable[[], list[float]]:
        """Start a copy to the host. The returned function waits for that copy alone."""
        if not self.is_cuda:
            return tensor.tolist
        on_host = tensor.to("cpu", non_blocking=True)
        copied = torch.cuda.Event()
        copied.record(torch.cuda.current_stream(self.device))

        def values() -> list[float]:
            copied.synchronize()
            return on_host.tolist()

        return values


def without_autocast(tensor: Tensor) -> AbstractContextManager[object]:
    return torch.autocast("cpu" if tensor.is_meta else tensor.device.type, enabled=False)


def compiled(function: Callable[..., Result]) -> Callable[..., Result]:
    """`torch.compile`, for tensors of any size."""
    from torch.fx.experimental import _config

    fast = torch.compile(function, dynamic=True)

    def call(*arguments: Any) -> Result:
        # Or sizes that happen to be equal in the first batch would have to stay so.
        with _config.patch(use_duck_shape=False):  # type: ignore[attr-defined]
            return fast(*arguments)

    return call


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA raises a special exception, so other devices are known by their message."""
    signs = ("out of memory", "can't allocate memory")
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


def fastest_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if has_bf16 else torch.float16
    # Without these instructions, bf16 is a hundred times slower than fp32.
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    has_bf16 = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return torch.bfloat16 if device.type == "cpu" and has_bf16 else torch.float32


@functools.cache
def _allow_forks() -> None:
    """OpenMP's threads do not survive a fork, and a child that waits for them hangs."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def tune_process() -> None:
    """Speed up CPU work. This changes the whole process, so only a command may call it."""
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # Keep freed blocks: taking them back from the kernel at every step costs page faults.
        trim_threshold = -1
        mmap_threshold = -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**30)
        libc.mallopt(mmap_threshold, 2**25)


def release_host_memory() -> None:
    """After a large model has gone. Cycles may still hold it, and glibc keeps what is freed."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
