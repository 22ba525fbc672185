"""Train a model from raw parallel text or a download, and score it.

  nmt train data.train=corpus/train data.source_lang=de data.target_lang=en train.max_minutes=5
  nmt train experiment=wmt14_en_de_base

data.train is a prefix (train.de and train.en), a file with both (TSV, CSV, XLSX, JSON Lines,
Parquet or TMX), or a list such as [a,b].
Settings that you leave out are chosen from the corpus, the budget and the device; --dry-run
lists them all. The same command resumes a stopped run. With no corpus, it runs the demo.
"""

import argparse
import logging
from typing import TYPE_CHECKING

from nmt.cli.requests import add_settings_arguments, requests_of
from nmt.console import visible

if TYPE_CHECKING:
    from nmt.config.values import Request

add_arguments = add_settings_arguments


def run(arguments: argparse.Namespace) -> None:
    requests = requests_of(arguments)

    from nmt import pipeline
    from nmt.workers import torchrun_processes

    if torchrun_processes() > 1 and not arguments.dry_run:
        _run_as_rank(requests)
        return
    for request in requests:
        report = pipeline.dry_run(request) if arguments.dry_run else pipeline.train(request)
        _print(report, request, requests)


def _run_as_rank(requests: "list[Request]") -> None:
    from nmt import fitting, pipeline
    from nmt.training.team import Team

    with Team.from_torchrun().joined() as team:
        for request in requests:
            if team.is_leader:
                with fitting.leading(team) as followers:
                    _print(pipeline.train(request, followers), request, requests)
            else:
                logging.getLogger("nmt").setLevel(logging.ERROR)
                fitting.follow(team)


def _print(report: str, request: "Request", requests: "list[Request]") -> None:
    heading = f"--- # {request.settings.run_dir}\n" if len(requests) > 1 else ""
    print(visible(heading + report), flush=True)
