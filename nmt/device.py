"""All that differs between a CPU and a GPU."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from nmt.config.settings import Precision
from nmt.hardware import fastest_dtype, find_device

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_WORKERS = 4  # more would queue for Python's lock
_SHARING_OUT_THREADS = threading.Lock()
_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# Not cuDNN: it plans anew for each shape, and ours change with every batch.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass(frozen=True)
class Runtime:
    """A device, and the precision of the matrix products on it. Weights always stay in fp32."""

    device: torch.device
    dtype: torch.dtype

    @classmethod
    def for_training(cls, device_name: str, precision: Precision) -> "Runtime":
        device = find_device(device_name)
        dtype = fastest_dtype(device) if precision == "auto" else _DTYPES[precision]
        return cls(device, dtype)

    @classmethod
    def for_translating(cls, device_name: str, precision: Precision) -> "Runtime":
        """As for training, but a CPU defaults to fp32, where a batch cannot sway a translation."""
        runtime = cls.for_training(device_name, precision)
        is_default_cpu = precision == "auto" and runtime.is_cpu
        return cls(runtime.device, torch.float32) if is_default_cpu else runtime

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
    def loss_rows(self) -> int:
        """How many rows of logits exist at once. On a CPU they should fit its cache."""
        return 512 if self.is_cpu else 4096

    @property
    def search_sentences(self) -> int:
        return 64 if self.is_cpu else 512

    @property
    def muon_dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.dtype == torch.bfloat16 else torch.float32

    @property
    def nominal_flops(self) -> float:
        """A rough training speed. It is not measured, so the same command makes the same plan."""
        half = self.dtype != torch.float32
        if self.is_cpu:
            return 30e9 * torch.get_num_threads() ** 0.9 * (2.5 if half else 1)
        return 30e12 if half else 4e12

    def computing(self) -> AbstractContextManager[object]:
        """Enter mixed precision, and choose the attention kernels."""
        stack = ExitStack()
        if self.dtype != torch.float32:
            stack.enter_context(torch.autocast(self.device.type, self.dtype))
        if self.is_cuda:
            stack.enter_context(sdpa_kernel(_ATTENTION_KERNELS))
        return stack

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """On a CPU, threads that take an item each beat threads that share every operation."""
        if not self.is_cpu or len(items) <= 1:
            return [work(item) for item in items]
        with _SHARING_OUT_THREADS:
            threads = torch.get_num_threads()
            workers = min(threads, len(items), _MAX_WORKERS)
            pool = ThreadPoolExecutor(workers, "", torch.set_num_threads, (threads // workers,))
            try:
                return list(pool.map(work, items))
            finally:
                pool.shutdown(cancel_futures=True)
                torch.set_num_threads(threads)  # the workers' setting became the default

    def make_current(self) -> None:
        """Each thread has its own current GPU."""
        if self.is_cuda:
            torch.cuda.set_device(self.device)

    def free_bytes(self) -> int | None:
        if not self.is_cuda:
            return None
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(self.device)[0]

    def pinned(self, tensor: Tensor) -> Tensor:
        """From pinned memory, a copy to the GPU does not hold up the host."""
        return tensor.pin_memory() if self.is_cuda else tensor

    def fetch(self, tensor: Tensor) -> Callable[[], list[float]]:
        """Start copying to the host. The returned function waits for that, but no later work."""
        if not self.is_cuda:
            return tensor.tolist
        on_host, copied = tensor.to("cpu", non_blocking=True), torch.cuda.Event()
        copied.record(torch.cuda.current_stream(self.device))

        def values() -> list[float]:
            copied.synchronize()
            return on_host.tolist()

        return values
