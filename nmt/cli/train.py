"""Train a model from raw parallel text or a download, and score it.

  nmt train data.train=corpus/train data.source_lang=de data.target_lang=en train.max_minutes=5
  nmt train experiment=wmt14_en_de_base

data.train is a prefix (train.de and train.en), a file with both (TSV, CSV, XLSX, JSON Lines,
Parquet or TMX), or a list such as [a,b].
Settings that you leave out are chosen from the corpus, the budget and the device; --dry-run
lists them all. The same command resumes a stopped run. With no corpus, it runs the demo.
"""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.system.console import log, visible
from nmt.system.files import real_path

if TYPE_CHECKING:
    from nmt.config.request import Request
    from nmt.job.stage import Job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("overrides", nargs="*", metavar="key=value", help="a setting, or a group's choice")
    in_order = "YAML settings, such as a run's config.yaml; several merge in order"
    add("--config", type=Path, action="append", default=[], metavar="FILE", help=in_order)
    groups = "a folder with your own groups, such as experiment/mine.yaml; may be repeated"
    add("--config-dir", type=Path, action="append", default=[], metavar="DIR", help=groups)
    add("--dry-run", action="store_true", help="print the settings and the model's size, and stop")
    add("--multirun", action="store_true", help="one run for each combination of key=a,b values")


def requests_of(arguments: argparse.Namespace) -> "list[Request]":
    from nmt.job.compose import compose_request, compose_sweep

    folders = arguments.config_dir
    if arguments.multirun:
        return compose_sweep(arguments.overrides, *arguments.config, config_dirs=folders)
    return [compose_request(arguments.overrides, *arguments.config, config_dirs=folders)]


def run(arguments: argparse.Namespace) -> None:
    requests = requests_of(arguments)

    from nmt.job import pipeline
    from nmt.job.sweep import name_further_differences
    from nmt.store.run_dir import RunDir

    for config in arguments.config:
        _name_folders(config, requests)
    planned = []
    if arguments.dry_run:
        for job, request in zip(pipeline.dry_run(requests), requests, strict=True):
            planned.append(job.settings)
            _print(_describe(job), request, requests)
    else:
        for report, request in zip(pipeline.train(requests), requests, strict=False):
            planned.append(RunDir.of(request.settings).read_settings())
            _print(report, request, requests)
    if planned:  # under torchrun, only on rank 0
        name_further_differences(requests, planned)
    if planned[1:] and not arguments.dry_run:
        from nmt.reports.records import read_runs
        from nmt.reports.runs import as_summary

        if summary := as_summary(read_runs([RunDir.of(r.settings).path for r in requests])):
            print(f"--- # all {len(requests)} runs\n{summary}")


def _describe(job: "Job") -> str:
    from nmt.config.request import to_yaml
    from nmt.job.planning import count_parameters

    tokenizer = job.prepared.tokenizer if job.is_prepared else job.tokenizer
    vocab_size = len(tokenizer) if tokenizer else job.settings.tokenizer.vocab_size or 0
    return f"{to_yaml(job.settings)}parameters: {count_parameters(job.settings, vocab_size):,}"


def _name_folders(config: Path, requests: "list[Request]") -> None:
    """A run's config.yaml still names its first folder after the run has been moved."""
    from nmt.store.run_dir import RunDir

    beside = RunDir(config.parent)
    used = [RunDir.of(request.settings).path for request in requests]
    if beside.is_started and real_path(beside.path) not in map(real_path, used):
        log.info(
            f"This uses the folder {', '.join(map(str, used))}, not the run in {beside.path}. "
            f"To go on with that run, add run_dir={shlex.quote(str(beside.path))}"
        )


def _print(report: str, request: "Request", requests: "list[Request]") -> None:
    heading = f"--- # {request.settings.run_dir}\n" if len(requests) > 1 else ""
    print(visible(heading + report), flush=True)
