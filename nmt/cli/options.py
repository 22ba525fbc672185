"""The options that several commands share."""

import argparse
import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.errors import UserError

if TYPE_CHECKING:
    from nmt.config.values import Request

log = logging.getLogger(__name__)

PRECISIONS = ["auto", "fp32", "bf16", "fp16", "int8"]
# Each option is checked as the setting of the same meaning.
_SETTING_OF = {
    "beam": "search.beam",
    "length_penalty": "search.length_penalty",
    "device": "device",
    "encoding": "data.encoding",
}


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


def add_translation_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--beam", type=int, metavar="N", help="1 is greedy search (default: the model's)")
    add("--length-penalty", type=float, metavar="A", help="its exponent (default: the model's)")
    add("--batch-size", type=int, metavar="N", help="sentences at once (default: by their length)")
    add("--device", default="auto", metavar="D", help="auto, cpu, cuda or another torch device")
    add("--precision", default="auto", choices=PRECISIONS, help="int8 needs CTranslate2")
    add("--engine", choices=["torch", "ctranslate2"], help="default: torch, but for an export")
    add("--encoding", default="utf-8", metavar="E", help="of the input files (default: utf-8)")


def check_translation_arguments(arguments: argparse.Namespace) -> None:
    from nmt.config.values import check

    if arguments.batch_size is not None and arguments.batch_size < 1:
        raise UserError(f"--batch-size={arguments.batch_size}: should be 1 or more.")
    for option, key in _SETTING_OF.items():
        if (value := getattr(arguments, option)) is not None:
            try:
                check({key: value})
            except UserError as error:
                flag = f"--{option.replace('_', '-')}"
                raise UserError(str(error).replace(key, flag, 1)) from None


def load_translator(
    arguments: argparse.Namespace, *, split: bool
) -> tuple[Callable[[Sequence[str]], list[str]], str]:
    """A function that translates lines as the options ask, and the language that it writes."""
    from nmt.engines.opening import default_engine, open_model
    from nmt.translator import Translator

    engine = arguments.engine or default_engine(arguments.model)
    if engine == "torch":
        from nmt.device import tune_process

        tune_process()
    opened = open_model(arguments.model, engine, arguments.device, arguments.precision)
    asked = {"beam": arguments.beam, "length_penalty": arguments.length_penalty}
    changes = {name: value for name, value in asked.items() if value is not None}
    search = opened.config.search.model_copy(update=changes)
    options = {"search": search, "batch_size": arguments.batch_size, "split": split}
    return partial(Translator(*opened).translate, **options), opened.config.target_lang


def check_new_folder(path: Path) -> None:
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise UserError(f"{path} exists already. Name a new folder.")


def output_format(path: Path, suffixes: Sequence[str]) -> str:
    suffix = path.suffix.lower()
    if suffix not in suffixes:
        raise UserError(f"-o {path}: the name should end in one of {', '.join(suffixes)}.")
    return suffix


def write_output(path: Path, content: bytes) -> None:
    from nmt.files import write_bytes

    try:
        write_bytes(path, content)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    log.info(f"Wrote {path}.")
