"""The arguments of the commands that take a run's settings."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nmt.config.values import Request


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("overrides", nargs="*", metavar="key=value", help="a setting, or a group's choice")
    add("--config", type=Path, metavar="FILE", help="YAML settings, such as a run's config.yaml")
    add("--dry-run", action="store_true", help="print the settings and the model's size, and stop")
    add("--multirun", action="store_true", help="one run for each combination of key=a,b values")


def requests_of(arguments: argparse.Namespace) -> "list[Request]":
    from nmt.cli.compose import compose_request, compose_sweep

    if arguments.multirun:
        return compose_sweep(arguments.overrides, arguments.config)
    return [compose_request(arguments.overrides, arguments.config)]
