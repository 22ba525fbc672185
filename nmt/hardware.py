"""What this machine has: finding a device, and getting the most from it."""

import ctypes
import functools
import logging
import os
import platform
import shutil

import regex
import torch

from nmt.errors import UserError

log = logging.getLogger(__name__)


def claim_gpu(device_name: str, local_rank: int) -> None:
    """Make `cuda` mean this process's own card."""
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
    try:
        if name == "cuda":  # without a tensor, which would take memory from a launcher's workers
            return torch.device(name, torch.cuda.current_device())
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise UserError(f"device {name} cannot be used here: {reason}. Try auto or cpu.") from None


@functools.cache
def _best_device() -> str:
    """A user who has a card should not learn only days later that the CPU did the work."""
    if torch.cuda.is_available():
        built_for = [
            int(arch) for arch in regex.findall(r"sm_(\d+)", str(torch.cuda.get_arch_list()))
        ]
        major, minor = torch.cuda.get_device_capability()
        if 10 * major + minor >= min(built_for, default=0):
            return "cuda"
        cause = "it is too old for this build. Install one for an earlier CUDA version"
    elif not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "cpu"
    elif torch.version.cuda is None:
        cause = "this build has no CUDA. Install one that has"
    else:
        cause = f"if nvidia-smi lists it, its driver is too old for CUDA {torch.version.cuda}. "
        cause += "Update the driver, or install a build for an earlier CUDA version"
    log.warning(
        f"This machine seems to have an NVIDIA card, but torch {torch.__version__} cannot use it, "
        f"so the CPU does the work: {cause} (see pytorch.org). "
        "Naming the device cpu ends this warning."
    )
    return "cpu"


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA has an exception of its own for it."""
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


def tune_process() -> None:
    """Speed up CPU work. This changes the whole process, so only a command may call it."""
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # Keep freed blocks: taking them back from the kernel at every step costs page faults.
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**30)
        libc.mallopt(mmap_threshold, 2**25)
