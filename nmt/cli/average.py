"""Average a run's last snapshots into a new model directory.

nmt average runs/wmt14_en_de_base --last 3 -o averaged

A run keeps as many snapshots as train.average_last says.
"""

import argparse
from pathlib import Path

from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import atomically
from nmt.system.outputs import check_new_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run_dir", type=Path, metavar="RUN", help="a run directory")
    add("--last", type=int, required=True, metavar="N", help="how many snapshots to average")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="the new model directory")


def run(arguments: argparse.Namespace) -> None:
    from nmt.store.run_dir import RunDir

    source = RunDir(arguments.run_dir)
    output = arguments.output
    count = arguments.last
    if count < 1:
        raise UserError(f"--last={count}: should be 1 or more.")
    if not source.is_started:
        raise UserError(f"there is no run at {source.path}.")
    check_new_folder(output)

    from nmt.store.saving import save_model
    from nmt.store.stored_model import StoredModel
    from nmt.store.weights import load_network, score_probes
    from nmt.training.snapshots import Snapshots, describe_average

    snapshots = Snapshots(source.snapshots)
    steps = snapshots.steps()[-count:]
    if len(steps) < count:
        raise UserError(
            f"--last={count}, but the run has {len(steps)} snapshots. It takes one every "
            "train.save_every steps, and keeps train.average_last of them."
        )
    stored = StoredModel.read(source.path)
    model = load_network(stored)
    snapshots.load_average(steps, model)
    output.parent.mkdir(parents=True, exist_ok=True)
    with atomically(output) as folder:
        save_model(folder, stored.config, stored.tokenizer.without_paths(), model.state_dict())
        score_probes(model, len(stored.tokenizer)).write(folder)
        if stored.calibration:
            stored.calibration.write(folder)
    log.info(f"Wrote {output}: {describe_average(steps)}.")
