"""Training in several processes: their group, and the messages between them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from nmt.system.errors import RunError, Stopped

Value = TypeVar("Value")

# The other ranks wait while rank 0 downloads and prepares a corpus, however long that takes.
_PREPARATION_TIMEOUT = timedelta(days=7)
_TRAINING_TIMEOUT = timedelta(minutes=30)


class ProcessGroup:
    """The processes that train one model. With one process, nothing is sent anywhere."""

    def __init__(self, rank: int = 0, world_size: int = 1, local_rank: int = 0) -> None:
        self.rank = rank
        self.world_size = world_size
        self.local_rank = local_rank
        self._hosts: Any = None  # for messages between CPUs, which never wait for a GPU
        self._devices: Any = None

    @classmethod
    def from_torchrun(cls) -> "ProcessGroup":
        return cls(*(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK")))

    @contextmanager
    def joined(self, rendezvous: str = "env://") -> Iterator["ProcessGroup"]:
        try:
            dist.init_process_group(
                "gloo", rendezvous, _PREPARATION_TIMEOUT, self.world_size, self.rank
            )
        except RuntimeError as error:
            raise RunError(
                f"cannot reach the other training processes: {error}. Across machines, name the "
                "network interface in GLOO_SOCKET_IFNAME and NCCL_SOCKET_IFNAME."
            ) from None
        try:
            yield self
        except Stopped:
            if self._hosts is not None and self._devices is None:  # all ranks agreed to stop
                dist.destroy_process_group()
            raise
        # After a failure this is skipped, because NCCL would wait for ranks that wait for us.
        dist.destroy_process_group()

    def start_training(self, device: torch.device) -> None:
        """Wait for every rank to be ready. From here on, a rank that hangs is an error."""
        if self.world_size > 1:
            with _contact():
                dist.barrier()
                self._hosts = dist.new_group(timeout=_TRAINING_TIMEOUT, backend="gloo")
                backend = "nccl" if device.type == "cuda" and dist.is_nccl_available() else "gloo"
                self._devices = dist.new_group(timeout=_TRAINING_TIMEOUT, backend=backend)

    def finish_training(self) -> None:
        """Close the link between the devices. Every rank's device must have finished its work."""
        if self._devices is not None:
            with _contact():
                dist.destroy_process_group(self._devices)
            self._devices = None

    def broadcast(self, value: Value) -> Value:
        """Rank 0's value."""
        box = [value]
        if self.world_size > 1:
            with _contact():
                dist.broadcast_object_list(box, src=0)
        return box[0]

    def all_gather(self, value: Value) -> list[Value]:
        """Every rank's value, in the order of the ranks."""
        values = [value] * self.world_size
        if self.world_size > 1:
            with _contact():
                dist.all_gather_object(values, value, group=self._hosts)
        return values

    def synchronise(self, seconds: float, stop_signal: int) -> tuple[float, int]:
        """Rank 0's clock, and a stop signal if any rank has one. So all ranks decide alike."""
        if self.world_size == 1:
            return seconds, stop_signal
        votes = torch.tensor([seconds if self.rank == 0 else 0, stop_signal], dtype=torch.float64)
        with _contact():
            dist.all_reduce(votes, dist.ReduceOp.MAX, group=self._hosts)
        return votes[0].item(), int(votes[1])

    def all_reduce(self, tensor: Tensor) -> None:
        if self.world_size > 1:
            with _contact():
                dist.all_reduce(tensor, group=self._devices)

    def data_parallel(self, model: nn.Module, may_skip_parameters: bool) -> nn.Module:
        """Wrap the module, so that each backward pass averages its gradients over the ranks."""
        if self.world_size == 1:
            return model
        return DistributedDataParallel(
            model, process_group=self._devices, find_unused_parameters=may_skip_parameters
        )


def is_lost_contact(error: RuntimeError) -> bool:
    """Whether an error, such as one from DDP's backward pass, means that a rank has gone."""
    return isinstance(error, dist.DistError) or "gloo" in str(error).lower()


@contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RunError(f"lost contact with another training process: {error}") from None
