"""The options of the commands that run a model."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nmt.config.options import Options
    from nmt.engines.opening import Opened
    from nmt.translation.lines import LineTranslator

PRECISIONS = ["auto", "fp32", "bf16", "fp16", "int8"]
MODELS: dict[str, Any] = {
    "type": Path,
    "nargs": "+",
    "metavar": "MODEL",
    "help": "a run directory, a model directory or an export; several make an ensemble",
}


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding", default="utf-8", metavar="E", help="of the input files (default: utf-8)"
    )
    add = parser.add_argument_group("the model").add_argument
    add("--length-penalty", type=float, metavar="A", help="its exponent (default: the model's)")
    add("--batch-size", type=int, metavar="N", help="sentences at once (default: by their length)")
    add("--device", default="auto", metavar="D", help="auto, cpu, cuda or another torch device")
    add("--precision", default="auto", choices=PRECISIONS, help="int8 needs CTranslate2")
    add("--engine", choices=["torch", "ctranslate2"], help="default: torch, but for an export")


def add_search_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("search").add_argument
    add("--beam", type=int, metavar="N", help="1 is greedy search (default: the model's)")
    add("--no-repeat-ngram", type=int, metavar="N", help="let no run of N tokens occur twice")
    add(
        "--glossary",
        action="append",
        metavar="FILE",
        help="a table of terms; repeat it for several",
    )
    add("--glossary-encoding", metavar="E", help="default: that of the input files")
    add(
        "--no-protect",
        dest="protect",
        action="store_false",
        help="treat URLs, e-mail addresses, tags and placeholders as any text",
    )
    add = parser.add_argument_group("sampling, in place of beam search").add_argument
    add("--sample", action="store_true", default=None, help="the next three also turn it on")
    add("--temperature", type=float, metavar="T", help="under 1 favours likely tokens (default: 1)")
    add("--top-k", type=int, metavar="K", help="draw from the K likeliest tokens")
    add("--top-p", type=float, metavar="P", help="draw from the fewest tokens that add up to P")
    add("--seed", type=int, metavar="N", help="default: 1")


def checked_options(arguments: argparse.Namespace) -> "Options":
    """This checks all options, so that a wrong one is refused before a file or a model is read."""
    from nmt.config.options import LoadOptions, Options, ReadOptions, checked, translation_options

    for kind in (LoadOptions, ReadOptions):
        checked(kind, _given(arguments, kind.model_fields), _flag)
    return translation_options(_given(arguments, Options.model_fields), _flag)


def load_model(arguments: argparse.Namespace) -> "Opened":
    from nmt.config.options import LoadOptions
    from nmt.engines.opening import engine_for, open_models

    options = LoadOptions(**_given(arguments, LoadOptions.model_fields))
    if engine_for(arguments.models, options) == "torch":
        from nmt.hardware import tune_process

        tune_process()
    return open_models(arguments.models, options)


def line_translator(
    arguments: argparse.Namespace, model: "Opened", options: "Options"
) -> "LineTranslator":
    from nmt.text_file import TextFile
    from nmt.translation.glossary import Glossary
    from nmt.translation.lines import LineTranslator

    if arguments.glossary is None:
        return LineTranslator(model, options)
    encoding = arguments.glossary_encoding or arguments.encoding
    files = (TextFile(name, encoding, "--glossary-encoding") for name in arguments.glossary)
    return LineTranslator(model, options, Glossary.read(files, model.codec.config))


def _given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names if name in arguments}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
