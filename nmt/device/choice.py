"""Which device a name means here, and why a card cannot be used."""

import functools
import os
import shutil

import regex
import torch

from nmt.system.console import log
from nmt.system.errors import UserError

_OLDER_BUILD = "a build for an earlier CUDA version, such as cu126 (see pytorch.org)."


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
    torch.cuda.set_device(find_device(f"cuda:{local_rank}"))  # the cards may differ


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = _best_device()
    elif name.startswith("cuda") and (reason := _why_cuda_is_unusable(name)):
        raise UserError(f"device {name} cannot be used with torch {torch.__version__}: {reason}")
    try:
        if name.startswith("cuda"):  # a test tensor here would take memory away from the workers
            return torch.device("cuda", int(name.partition(":")[2] or torch.cuda.current_device()))
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise UserError(f"device {name} cannot be used here: {reason}. Try auto or cpu.") from None


@functools.cache
def _best_device() -> str:
    """CUDA if torch can use it, else the CPU. A GPU that torch cannot use gives a warning."""
    if not (reason := _why_cuda_is_unusable("cuda")):
        return "cuda"
    if _shows_a_card():
        log.warning(
            f"This machine seems to have an NVIDIA card, but torch {torch.__version__} cannot use "
            f"it, so the CPU does the work: {reason} Naming the device cpu ends this warning."
        )
    return "cpu"


def _shows_a_card() -> bool:
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return torch.cuda.is_available() or (bool(shutil.which("nvidia-smi")) and not is_hidden)


def _why_cuda_is_unusable(name: str) -> str | None:
    """Why torch cannot compute on this card, with the remedy. None if it can."""
    if torch.cuda.is_available():
        if int(name.partition(":")[2] or 0) >= (count := torch.cuda.device_count()):
            return f"the cards are numbered from 0, and there are {count}."
        return _missing_kernels(*torch.cuda.get_device_capability(name))
    if not _shows_a_card():
        return "no NVIDIA card is visible. Try auto or cpu."
    if torch.version.cuda is None:
        return "this build has no CUDA. Install one that has (see pytorch.org)."
    return (
        f"if nvidia-smi lists the card, its driver is too old for CUDA {torch.version.cuda}. "
        f"Update the driver, or install {_OLDER_BUILD}"
    )


def _missing_kernels(major: int, minor: int) -> str | None:
    """Why this build of torch has no code for a card of this compute capability, if it has none.

    Machine code (sm_86) runs on its own major version, from its minor version on. PTX (compute_86)
    is compiled by the driver for any later card. Code with the suffix `a` runs on one card alone.
    """
    card = 10 * major + minor
    builds = regex.findall(r"(sm|compute)_(\d+)([af]?)", " ".join(torch.cuda.get_arch_list()))
    if not builds:  # AMD's cards have other names
        return None
    for kind, number, suffix in builds:
        first = int(number)
        fits_later_cards = kind == "compute" and not suffix
        fits_its_family = suffix != "a" and major == first // 10
        if card == first or (card > first and (fits_later_cards or fits_its_family)):
            return None
    if all(card < int(number) for _, number, _ in builds):
        return f"the card is too old for this build. Install {_OLDER_BUILD}"
    return (
        f"the card is too new for this build, which has no code for compute capability "
        f"{major}.{minor}. Install a build for a later CUDA version (see pytorch.org)."
    )
