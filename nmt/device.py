"""What this machine has, and everything that differs between a CPU and a GPU."""

import ctypes
import functools
import os
import platform
import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import regex
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from nmt.config.settings import Precision
from nmt.system.console import log
from nmt.system.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")
Kernels = Literal["plain", "fused", "compiled"]

_MAX_WORKERS = 4  # more threads would only wait for the GIL
_THREAD_COUNT_LOCK = threading.Lock()
_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# cuDNN is left out, because it plans anew for each shape and ours change with every batch.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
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
        """A rough training speed. It is never measured, so a command always gets the same plan."""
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
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        elif self.is_cuda:
            stack.enter_context(sdpa_kernel(_ATTENTION_KERNELS))
        return stack

    def inference(self) -> AbstractContextManager[object]:
        """No gradients. In inference mode, autocast would cast each weight at every step."""
        return torch.no_grad() if self.is_half else torch.inference_mode()

    def wait(self) -> None:
        """Wait until the device has done all that it was given."""
        if self.device.type not in ("cpu", "meta"):
            torch.accelerator.synchronize(self.device)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`map` in threads. On a CPU, a thread for each item beats threads in each operation."""
        if not self.is_cpu or len(items) <= 1:
            return [work(item) for item in items]
        with _THREAD_COUNT_LOCK:
            threads = torch.get_num_threads()
            workers = min(threads, len(items), _MAX_WORKERS)
            pool = ThreadPoolExecutor(workers, "", torch.set_num_threads, (threads // workers,))
            try:
                return list(pool.map(work, items))
            finally:
                pool.shutdown(cancel_futures=True)
                torch.set_num_threads(threads)  # the workers' setting became the default

    def make_current(self) -> None:
        """Select this GPU in the calling thread. Each thread has its own current GPU."""
        if self.is_cuda:
            torch.cuda.set_device(self.device)

    def free_bytes(self) -> int | None:
        if not self.is_cuda:
            return None
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(self.device)[0]

    def pinned(self, tensor: Tensor) -> Tensor:
        """Pin a tensor's memory, so that copying it to the GPU does not block the host."""
        return tensor.pin_memory() if self.is_cuda else tensor

    def fetch(self, tensor: Tensor) -> Callable[[], list[float]]:
        """Start a copy to the host. The returned function waits for that copy alone."""
        if not self.is_cuda:
            return tensor.tolist
        on_host, copied = tensor.to("cpu", non_blocking=True), torch.cuda.Event()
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


def claim_gpu(device_name: str, local_rank: int) -> None:
    """Make the device `cuda` mean this process's own GPU."""
    name = _best_device() if device_name == "auto" else device_name
    if not name.startswith("cuda") or not torch.cuda.is_available():
        return
    if ":" in device_name or local_rank >= torch.cuda.device_count():
        raise UserError(
            f"each process needs a GPU of its own, but device={device_name} has none for process "
            f"{local_rank} of this machine. Choose the cards with CUDA_VISIBLE_DEVICES."
        )
    torch.cuda.set_device(local_rank)


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = _best_device()
    elif name.startswith("cuda") and (obstacle := _cuda_obstacle(name)):
        raise UserError(f"device {name} cannot be used with torch {torch.__version__}: {obstacle}")
    try:
        if name == "cuda":  # a test tensor here would take GPU memory away from the workers
            return torch.device(name, torch.cuda.current_device())
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise UserError(f"device {name} cannot be used here: {reason}. Try auto or cpu.") from None


@functools.cache
def _best_device() -> str:
    """CUDA if torch can use it, else the CPU. A GPU that torch cannot use gives a warning."""
    if not (obstacle := _cuda_obstacle("cuda")):
        return "cuda"
    if _shows_a_card():
        log.warning(
            f"This machine seems to have an NVIDIA card, but torch {torch.__version__} cannot use "
            f"it, so the CPU does the work: {obstacle} Naming the device cpu ends this warning."
        )
    return "cpu"


def _shows_a_card() -> bool:
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return torch.cuda.is_available() or (bool(shutil.which("nvidia-smi")) and not is_hidden)


def _cuda_obstacle(name: str) -> str | None:
    """Why torch cannot compute on this card, with the remedy. None if it can."""
    older_build = "a build for an earlier CUDA version, such as cu126 (see pytorch.org)."
    if torch.cuda.is_available():
        if int(name.partition(":")[2] or 0) >= (count := torch.cuda.device_count()):
            return f"the cards are numbered from 0, and there are {count}."
        built_for = map(int, regex.findall(r"sm_(\d+)", str(torch.cuda.get_arch_list())))
        major, minor = torch.cuda.get_device_capability(name)
        is_too_old = 10 * major + minor < min(built_for, default=0)
        return f"the card is too old for this build. Install {older_build}" if is_too_old else None
    if not _shows_a_card():
        return "no NVIDIA card is visible. Try auto or cpu."
    if torch.version.cuda is None:
        return "this build has no CUDA. Install one that has (see pytorch.org)."
    return (
        f"if nvidia-smi lists the card, its driver is too old for CUDA {torch.version.cuda}. "
        f"Update the driver, or install {older_build}"
    )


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
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**30)
        libc.mallopt(mmap_threshold, 2**25)
