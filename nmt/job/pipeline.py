"""What `nmt train` does, as a list of stages."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from nmt.config.request import Request
from nmt.job.stage import Job, Stage
from nmt.job.stages.average import Average
from nmt.job.stages.calibrate import Calibrate
from nmt.job.stages.compare_with_parent import CompareWithParent
from nmt.job.stages.compare_with_teacher import CompareWithTeacher
from nmt.job.stages.finish import Finish
from nmt.job.stages.fit import Fit
from nmt.job.stages.inherit import Inherit
from nmt.job.stages.keep_parent import KeepParent
from nmt.job.stages.log_scores import LogScores
from nmt.job.stages.plan import Plan
from nmt.job.stages.prepare import Prepare
from nmt.job.stages.resume import Resume
from nmt.job.stages.start import Start
from nmt.job.stages.synthetic import Synthetic
from nmt.job.stages.test import Test
from nmt.job.stages.verdict import Verdict
from nmt.store.run_dir import RunDir
from nmt.system.console import log
from nmt.system.errors import Stopped
from nmt.system.workers import torchrun_processes

STAGES: list[Stage] = [
    Resume(),
    Inherit(),
    Prepare(),
    Plan(),
    Start(),
    Synthetic(),
    Fit(),
    Average(),
    KeepParent(),
    Calibrate(),
    Test(),
    CompareWithParent(),
    CompareWithTeacher(),
    LogScores(),
    Verdict(),
    Finish(),
]


def train(requests: Sequence[Request]) -> Iterator[str]:
    """Start or resume each run, and yield its report. Under torchrun, only rank 0 yields."""
    if torchrun_processes() == 1:
        yield from map(_train, _jobs(requests))
        return
    from nmt.job.fitting import WaitingRanks, wait_and_train
    from nmt.training.distributed import ProcessGroup

    with ProcessGroup.from_torchrun().joined() as group:
        for job in _jobs(requests):
            if group.rank > 0:
                log.setLevel(logging.ERROR)
                wait_and_train(group)
                continue
            job.ranks = WaitingRanks(group)
            try:
                report = _train(job)
            finally:
                job.ranks.release()
            yield report


def prepare(request: Request) -> None:
    """Fill the cache, whether or not a run has started."""
    _run([Inherit(), Prepare()], _job(request))


def dry_run(requests: Sequence[Request]) -> Iterator[Job]:
    """Each job with the settings that `train` would use. It downloads nothing."""
    for job in _jobs(requests):
        job.is_dry_run = True
        _run([Resume(), Inherit(), Prepare(), Plan()], job)
        yield job


def _jobs(requests: Sequence[Request]) -> Iterator[Job]:
    reported = set[str]()
    for number, job in enumerate(map(_job, requests), 1):
        job.reported = reported
        if len(requests) > 1:
            log.info(f"Starting run {number} of {len(requests)}: {job.run.path}")
        yield job


def _job(request: Request) -> Job:
    return Job(request, request.settings, RunDir.of(request.settings), STAGES, ExitStack())


def _train(job: Job) -> str:
    with job.run.locked():
        _run(STAGES, job)
        return "\n\n".join(paragraph for stage in STAGES for paragraph in stage.report(job))


def _run(stages: Sequence[Stage], job: Job) -> None:
    with job.cleanup:
        for stage in stages:
            try:
                if stage.is_due(job):
                    stage.run(job)
            except (Stopped, KeyboardInterrupt):
                if not job.is_dry_run:
                    log.info(f"Stopped. {stage.after_a_stop}")
                raise
