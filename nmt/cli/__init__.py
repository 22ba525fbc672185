"""The `nmt` command. Each subcommand imports what it needs when it runs, so --help is quick."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from typing import Any

from nmt import __version__
from nmt.cli import (
    attention,
    average,
    evaluate,
    export,
    prepare,
    report,
    score,
    serve,
    train,
    translate,
)
from nmt.config.fairseq_names import hint_for_fairseq
from nmt.system.console import console_output, log
from nmt.system.errors import RunError, Stopped, UserError
from nmt.system.plugins import is_from_plugin, only_plugins
from nmt.system.signals import stopping_at_once
from nmt.system.threads import limited_threads

_COMMANDS = {
    "train": train,
    "prepare": prepare,
    "translate": translate,
    "serve": serve,
    "evaluate": evaluate,
    "score": score,
    "attention": attention,
    "report": report,
    "average": average,
    "export": export,
}
_WITHOUT_THREADS = {"report"}
_BROKEN_PIPE_STATUS = 128 + 13


class _StoreOnce(argparse.Action):
    """Stores an option's value. With argparse's own action, a repeat would replace it unnoticed."""

    _was_given = False

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if option_string and self._was_given and values != getattr(namespace, self.dest):
            raise UserError(
                f"{'/'.join(self.option_strings)} is given twice, as "
                f"{getattr(namespace, self.dest)} and as {values}. Give it once."
            )
        self._was_given = True
        setattr(namespace, self.dest, values)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if argv is None:
        atexit.register(gc.freeze)  # or Python would search all modules for garbage as it exits
    with console_output():
        try:
            with stopping_at_once():
                status = _run(_parse(list(sys.argv[1:] if argv is None else argv)))
        except UserError as error:
            log.error(error)
            return 2
        except Stopped as stop:
            return 128 + stop.signal_number
        except BrokenPipeError:
            # The pipe's reader has gone, as `head` does. Keep Python's last flush from complaining.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return _BROKEN_PIPE_STATUS
        except (RunError, OSError) as error:
            if isinstance(error, OSError) and is_from_plugin(error):
                raise
            log.error(error)
            return 1
        except MemoryError:
            log.error("the machine ran out of memory.")
            return 1
    return status


def _run(arguments: argparse.Namespace) -> int:
    if sys.stdout is None and getattr(arguments, "output", None) in (None, "-", "/dev/stdout"):
        raise UserError("standard output is closed, so the result would be lost.")
    threads = getattr(arguments, "threads", None)
    if threads is not None and threads < 1:
        raise UserError(f"--threads={threads}: should be 1 or more.")
    with limited_threads(threads), only_plugins(arguments.plugin):
        status = arguments.run(arguments) or 0
    if sys.stdout:
        sys.stdout.flush()
    return status


def add_command_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    for default_action in (None, "store"):
        parser.register("action", default_action, _StoreOnce)
    _COMMANDS[command].add_arguments(parser)
    own_code = "a Python file or module with parts that settings name; may be repeated"
    parser.add_argument("--plugin", action="append", default=[], metavar="FILE", help=own_code)
    if command not in _WITHOUT_THREADS:
        most = "the most CPU threads (default: $OMP_NUM_THREADS, or the cores that it may use)"
        parser.add_argument("--threads", type=int, metavar="N", help=most)


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="nmt", description="Train a Transformer translation model, and translate with it."
    )
    parser.add_argument("--version", action="version", version=f"nmt {__version__}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    parsers = {}
    for name, module in _COMMANDS.items():
        parsers[name] = choices.add_parser(
            name,
            help=str(module.__doc__).splitlines()[0],
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # an abbreviation would break once a similar option arrives
        )
        parsers[name].set_defaults(run=module.run)
    if argv and argv[0] in parsers:
        return _parse_command(parsers[argv[0]], argv[0], argv[1:])
    return parser.parse_args(argv or ["--help"])


def _parse_command(
    parser: argparse.ArgumentParser, command: str, argv: list[str]
) -> argparse.Namespace:
    add_command_arguments(parser, command)
    if command in ("train", "prepare"):
        for option in (word.partition("=")[0] for word in argv if word.startswith("--")):
            if hint := hint_for_fairseq(option):
                raise UserError(f"{option} is not an option.{hint}")
    return parser.parse_intermixed_args(argv)
