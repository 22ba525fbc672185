"""Training in several processes: their process group, and starting one for each GPU."""

import multiprocessing
import os
import pickle
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.multiprocessing.spawn import ProcessException, start_processes
from torch.nn.parallel import DistributedDataParallel

from nmt.config.settings import Settings
from nmt.device import Runtime
from nmt.system.console import console_output
from nmt.system.errors import RunError, Stopped, UserError
from nmt.system.signals import StopSignals
from nmt.system.workers import exit_with_parent, torchrun_processes
from nmt.training.memory import OutOfMemory

Value = TypeVar("Value")

# The other ranks wait while rank 0 downloads and prepares a corpus, however long that takes.
_PREPARATION_TIMEOUT = timedelta(days=7)
_TRAINING_TIMEOUT = timedelta(minutes=30)
_LEAST_TOKENS_PER_GPU = 2048  # with fewer, a card only waits for its host and for the others


class ProcessGroup:
    """The processes that train one model. With one process, nothing is sent anywhere."""

    def __init__(self, rank: int = 0, world_size: int = 1, local_rank: int = 0) -> None:
        self.rank, self.world_size, self.local_rank = rank, world_size, local_rank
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

    def data_parallel(self, model: nn.Module) -> nn.Module:
        """Wrap the module, so that each backward pass averages its gradients over the ranks."""
        if self.world_size == 1:
            return model
        return DistributedDataParallel(model, process_group=self._devices)


def is_lost_contact(error: RuntimeError) -> bool:
    """Whether an error, such as one from DDP's backward pass, means that a rank has gone."""
    return isinstance(error, dist.DistError) or "gloo" in str(error).lower()


@contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RunError(f"lost contact with another training process: {error}") from None


def count_gpus(settings: Settings) -> int:
    if not Runtime.for_training(settings.device, settings.precision).is_cuda:
        return 0
    return 1 if ":" in settings.device else torch.cuda.device_count()


def count_processes(settings: Settings, batch_tokens: int) -> int:
    """By default one for each GPU, as far as an update of this size can keep them busy."""
    if torchrun_processes() > 1:
        return torchrun_processes()
    asked, gpus = settings.train.processes, count_gpus(settings)
    if asked and asked > gpus > 0:
        raise UserError(f"train.processes={asked} needs as many GPUs, and there are {gpus}.")
    return asked or max(1, min(gpus, batch_tokens // _LEAST_TOKENS_PER_GPU))


def launch(work: Callable[[ProcessGroup], Value], size: int) -> Value:
    """Do the work in `size` new processes, and return the result of rank 0.

    Torch's elastic launcher is not used. It kills its workers 30 seconds after a signal, which can
    be in the middle of a save, and it buries a short error in its own report.
    """
    outcomes = multiprocessing.get_context("spawn").SimpleQueue()
    threads = max(1, torch.get_num_threads() // size)
    with tempfile.TemporaryDirectory() as scratch, StopSignals(deferred=True) as signals:
        # A large argument would fill the pipe, and each process would wait for the last to start.
        job = Path(scratch, "job")
        job.write_bytes(pickle.dumps(work))
        arguments = (job, size, threads, Path(scratch, "rendezvous").as_uri(), outcomes)
        ranks = start_processes(_run_rank, arguments, size, join=False)
        assert ranks is not None
        passed_on, crash, arrived = False, None, []
        try:
            while not ranks.join(timeout=0.1):
                while not outcomes.empty():  # or long messages would fill the pipe
                    arrived.append(outcomes.get())
                if signals.received and not passed_on:
                    passed_on = True
                    for pid in ranks.pids():
                        with suppress(ProcessLookupError):
                            os.kill(pid, signals.received)
        except ProcessException as error:
            crash = error
        # The first outcome is the cause. The others only say that they lost contact.
        if not outcomes.empty():
            arrived.append(outcomes.get())
        outcome = arrived[0] if arrived else None
        is_overruled = isinstance(outcome, OutOfMemory) and signals.received  # do not restart
        if isinstance(outcome, BaseException) and not is_overruled:
            raise outcome
        signals.check()
        if outcome is None:
            raise RunError(f"a training process died. The same command resumes the run. {crash}")
        return outcome


def _run_rank(
    rank: int,
    job: Path,
    size: int,
    threads: int,
    rendezvous: str,
    outcomes: "SimpleQueue[Any]",
) -> None:
    exit_with_parent()
    torch.set_num_threads(threads)
    group = ProcessGroup(rank, size, local_rank=rank)
    with console_output(quiet=rank > 0), StopSignals(deferred=False):
        try:
            work = pickle.loads(job.read_bytes())
            with group.joined(rendezvous):
                result = work(group)
        except Stopped as stop:
            outcomes.put(stop)
        except Exception as error:
            is_explained = isinstance(error, UserError | RunError | OSError)
            failure = f"training process {rank} failed:\n{traceback.format_exc()}"
            outcomes.put(error if is_explained else RunError(failure))
            os._exit(1)  # without waiting for the others, which the launcher now ends
        else:
            if rank == 0:
                outcomes.put(result)
