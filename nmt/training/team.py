"""The processes that train one model together. A team of one needs no process group."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from nmt.errors import RunError

Shared = TypeVar("Shared")

# The others wait while the leader downloads and prepares a corpus, however long that takes.
_PREPARATION_TIMEOUT = timedelta(days=7)
_TRAINING_TIMEOUT = timedelta(minutes=30)


class Team:
    """Rank 0 leads: it alone reads the clock and writes the run's files."""

    def __init__(self, rank: int = 0, size: int = 1, local_rank: int = 0) -> None:
        self.rank, self.size, self.local_rank = rank, size, local_rank
        self.is_leader = rank == 0
        self._hosts: Any = None  # talk between CPUs, which never waits for a GPU
        self._devices: Any = None

    @classmethod
    def from_torchrun(cls) -> "Team":
        return cls(*(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK")))

    @contextmanager
    def joined(self, meeting_place: str = "env://") -> Iterator["Team"]:
        try:
            dist.init_process_group(
                "gloo", meeting_place, _PREPARATION_TIMEOUT, self.size, self.rank
            )
        except RuntimeError as error:
            raise RunError(
                f"cannot reach the other training processes: {error}. Across machines, name the "
                "network interface in GLOO_SOCKET_IFNAME and NCCL_SOCKET_IFNAME."
            ) from None
        yield self
        # Not after a failure: NCCL would wait for ranks that are waiting for this one.
        dist.destroy_process_group()

    def start_training(self, device: torch.device) -> None:
        """Wait for every rank to be ready. From here on, a rank that hangs is an error."""
        if self.size > 1:
            with _contact():
                dist.barrier()
                self._hosts = dist.new_group(timeout=_TRAINING_TIMEOUT, backend="gloo")
                backend = "nccl" if device.type == "cuda" and dist.is_nccl_available() else "gloo"
                self._devices = dist.new_group(timeout=_TRAINING_TIMEOUT, backend=backend)

    def from_leader(self, value: Shared) -> Shared:
        box = [value]
        if self.size > 1:
            with _contact():
                dist.broadcast_object_list(box, src=0)
        return box[0]

    def gathered(self, value: Shared) -> list[Shared]:
        """Every rank's value, in the order of the ranks."""
        values = [value] * self.size
        if self.size > 1:
            with _contact():
                dist.all_gather_object(values, value, group=self._hosts)
        return values

    def agree(self, seconds: float, stop_signal: int) -> tuple[float, int]:
        """The leader's clock, and a stop signal if any rank has one. All decisions follow them."""
        if self.size == 1:
            return seconds, stop_signal
        votes = torch.tensor([seconds if self.is_leader else 0, stop_signal], dtype=torch.float64)
        with _contact():
            dist.all_reduce(votes, dist.ReduceOp.MAX, group=self._hosts)
        return votes[0].item(), int(votes[1])

    def add_up(self, tensor: Tensor) -> None:
        if self.size > 1:
            with _contact():
                dist.all_reduce(tensor, group=self._devices)

    def replicated(self, model: nn.Module) -> nn.Module:
        """The model, with its gradients averaged over the team in each backward pass."""
        if self.size == 1:
            return model
        return DistributedDataParallel(model, process_group=self._devices)


def is_lost_contact(error: RuntimeError) -> bool:
    """DDP talks to the others in the middle of the backward pass, among other causes of failure."""
    return isinstance(error, dist.DistError) or "gloo" in str(error).lower()


@contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RunError(f"lost contact with another training process: {error}") from None
