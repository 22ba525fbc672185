"""How many processes train, and starting one for each GPU."""

import os
import pickle
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch.multiprocessing.spawn import ProcessException, start_processes

from nmt.config.settings import Settings
from nmt.device import Runtime
from nmt.system.console import console_output
from nmt.system.errors import RunError, Stopped, UserError
from nmt.system.plugins import is_from_plugin, load_plugins, loaded_plugins
from nmt.system.signals import StopSignals
from nmt.system.workers import Lifeline, lifeline, process_context, torchrun_processes
from nmt.training.distributed import ProcessGroup
from nmt.training.memory import OutOfMemory

Value = TypeVar("Value")

_LEAST_TOKENS_PER_GPU = 2048  # with fewer, a card only waits for its host and for the others


def count_gpus(settings: Settings) -> int:
    if not Runtime.for_training(settings.device, settings.precision).is_cuda:
        return 0
    return 1 if ":" in settings.device else torch.cuda.device_count()


def count_processes(settings: Settings, batch_tokens: int) -> int:
    """By default one for each GPU, as far as an update of this size can keep them busy."""
    if torchrun_processes() > 1:
        return torchrun_processes()
    wanted = settings.train.processes
    gpus = count_gpus(settings)
    if wanted and wanted > gpus > 0:
        raise UserError(f"train.processes={wanted} needs as many GPUs, and there are {gpus}.")
    return wanted or max(1, min(gpus, batch_tokens // _LEAST_TOKENS_PER_GPU))


def launch(function: Callable[[ProcessGroup], Value], size: int) -> Value:
    """Do the work in `size` new processes, and return the result of rank 0.

    Torch's elastic launcher is not used. It kills its workers 30 seconds after a signal, which can
    be in the middle of a save, and it buries a short error in its own report.
    """
    outcomes = process_context().SimpleQueue()
    threads = max(1, torch.get_num_threads() // size)
    with tempfile.TemporaryDirectory() as scratch, StopSignals(deferred=True) as signals:
        # A large argument would fill the pipe, and each process would wait for the last to start.
        job = Path(scratch, "job")
        job.write_bytes(pickle.dumps(function))
        rendezvous = Path(scratch, "rendezvous").as_uri()
        plugins = [plugin.origin for plugin in loaded_plugins().values()]
        arguments = (job, plugins, size, threads, rendezvous, outcomes, lifeline())
        ranks = start_processes(_run_rank, arguments, size, join=False, start_method="loky")
        assert ranks is not None
        passed_on = False
        crash = None
        arrived = []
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
    plugins: list[str],
    size: int,
    threads: int,
    rendezvous: str,
    outcomes: "SimpleQueue[Any]",
    parent: Lifeline,
) -> None:
    parent.exit_when_cut()
    torch.set_num_threads(threads)
    group = ProcessGroup(rank, size, local_rank=rank)
    with console_output(quiet=rank > 0), StopSignals(deferred=False):
        try:
            load_plugins(plugins)
            function = pickle.loads(job.read_bytes())
            with group.joined(rendezvous):
                result = function(group)
        except Stopped as stop:
            outcomes.put(stop)
        except Exception as error:
            is_explained = isinstance(error, UserError | RunError) or (
                isinstance(error, OSError) and not is_from_plugin(error)
            )
            failure = f"training process {rank} failed:\n{traceback.format_exc()}"
            outcomes.put(error if is_explained else RunError(failure))
            os._exit(1)  # without waiting for the others, which the launcher now ends
        else:
            if rank == 0:
                outcomes.put(result)
