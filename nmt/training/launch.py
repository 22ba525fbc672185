"""Starting one training process for each GPU of this machine.

Torch's elastic launcher would kill its workers 30 seconds after a signal, in the middle of saving
a large model, and would bury a short error in its own report. So this uses the layer below it.
"""

import multiprocessing
import os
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
from nmt.console import console_output
from nmt.device import Runtime
from nmt.errors import PieceTooLarge, RunError, Stopped, UserError
from nmt.signals import StopSignals
from nmt.training.team import Team
from nmt.workers import exit_with_parent, torchrun_processes

Result = TypeVar("Result")


def count_processes(settings: Settings) -> int:
    if torchrun_processes() > 1:
        return torchrun_processes()
    asked = settings.train.processes
    if Runtime.for_training(settings.device, settings.precision).device.type != "cuda":
        return asked or 1
    gpus = 1 if ":" in settings.device else torch.cuda.device_count()
    if asked and asked > gpus:
        raise UserError(f"train.processes={asked} needs as many GPUs, and there are {gpus}.")
    return asked or gpus


def run_as_team(work: Callable[[Team], Result], size: int) -> Result:
    """Do the work in `size` new processes, and return the leader's result."""
    outcomes = multiprocessing.get_context("spawn").SimpleQueue()
    threads = max(1, torch.get_num_threads() // size)
    with tempfile.TemporaryDirectory() as scratch, StopSignals(deferred=True) as signals:
        arguments = (work, size, threads, Path(scratch, "meeting").as_uri(), outcomes)
        members = start_processes(_member, arguments, size, join=False)
        assert members is not None
        passed_on, crash, arrived = False, None, []
        try:
            while not members.join(timeout=0.1):
                while not outcomes.empty():  # or long messages would fill the pipe
                    arrived.append(outcomes.get())
                if signals.received and not passed_on:
                    passed_on = True
                    for pid in members.pids():
                        with suppress(ProcessLookupError):
                            os.kill(pid, signals.received)
        except ProcessException as error:
            crash = error
        # The first outcome is the cause. The others only say that they lost contact.
        if not outcomes.empty():
            arrived.append(outcomes.get())
        outcome = arrived[0] if arrived else None
        is_overruled = isinstance(outcome, PieceTooLarge) and signals.received  # do not restart
        if isinstance(outcome, BaseException) and not is_overruled:
            raise outcome
        signals.check()
        if outcome is None:
            raise RunError(f"a training process died. The same command resumes the run. {crash}")
        return outcome


def _member(
    rank: int,
    work: Callable[[Team], object],
    size: int,
    threads: int,
    meeting_place: str,
    outcomes: "SimpleQueue[Any]",
) -> None:
    exit_with_parent()
    torch.set_num_threads(threads)
    team = Team(rank, size, local_rank=rank)
    with console_output(quiet=not team.is_leader), StopSignals(deferred=False):
        try:
            with team.joined(meeting_place):
                result = work(team)
        except Stopped as stop:
            outcomes.put(stop)
        except Exception as error:
            is_explained = isinstance(error, UserError | RunError | OSError)
            failure = f"training process {rank} failed:\n{traceback.format_exc()}"
            outcomes.put(error if is_explained else RunError(failure))
            os._exit(1)  # without waiting for the others, which the launcher now ends
        else:
            if team.is_leader:
                outcomes.put(result)
