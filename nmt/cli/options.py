"""The options of the commands that run a model, and opening that model."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nmt.config.options import Options
    from nmt.config.settings import Direction
    from nmt.translation.memory import Memory
    from nmt.translation.pipeline import Pipeline
    from nmt.translation.terms.glossary import Glossary

PRECISIONS = ["auto", "fp32", "bf16", "fp16", "int8"]
MODELS: dict[str, Any] = {
    "type": Path,
    "nargs": "+",
    "metavar": "MODEL",
    "help": "a run, a model directory, an export or hf://OWNER/NAME; several make an ensemble",
}


def add_language_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--source-lang", metavar="LANG", help="for a model that reads several languages")
    add("--target-lang", metavar="LANG", help="for a model that writes several languages")


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add_language_arguments(parser)
    add = parser.add_argument
    add("--encoding", default="utf-8", metavar="E", help="of the input files (default: utf-8)")
    add = parser.add_argument_group("the model").add_argument
    add("--length-penalty", type=float, metavar="A", help="the exponent α (default: the model's)")
    add("--batch-size", type=int, metavar="N", help="sentences at once (default: by their length)")
    add_engine_arguments(add)


def add_engine_arguments(add: Callable[..., object]) -> None:
    add("--device", default="auto", metavar="D", help="auto, cpu, cuda or another torch device")
    add("--precision", default="auto", choices=PRECISIONS, help="int8 needs CTranslate2")
    add("--engine", choices=["auto", "torch", "ctranslate2"], help="default: the model's")


def add_search_arguments(parser: argparse.ArgumentParser) -> None:
    from nmt.config.options import SearchOptions

    add = parser.add_argument_group("search").add_argument
    add("--beam", type=int, metavar="N", help="1 is greedy search (default: the model's)")
    add("--glossary", action="append", metavar="FILE", help="a table of terms; may be repeated")
    add("--glossary-encoding", metavar="E", help="default: the same as --encoding")
    as_plain_text = "treat URLs, tags and placeholders as plain text, and repair nothing"
    add("--no-protect", dest="protect", action="store_false", help=as_plain_text)
    add("--keep", action="append", metavar="REGEX", help="protect what matches; may be repeated")
    for name, field in SearchOptions.described().items():
        if field.annotation is bool:
            add(_flag(name), action="store_true", default=None, help=field.description)
        else:  # its value stays text, which `checked_options` converts
            kind = str(field.annotation)
            metavar = "X" if "float" in kind else "N" if "int" in kind else "NAME"
            add(_flag(name), metavar=metavar, help=field.description)


def checked_options(arguments: argparse.Namespace) -> "Options":
    """Check all options, so that a wrong one is refused before a file or a model is read."""
    from nmt.config.options import LoadOptions, Options, ReadOptions, checked, translation_options

    for kind in (LoadOptions, ReadOptions):
        checked(kind, _given(arguments, kind.model_fields), _flag)
    return translation_options(_given(arguments, Options.model_fields), _flag)


def open_pipeline(
    arguments: argparse.Namespace, options: "Options", *, checks_target: bool = True
) -> "Pipeline":
    """The models with the command's glossaries and memories.

    Without `checks_target`, a model with one target ignores --target-lang.
    """
    from nmt.config.options import LoadOptions
    from nmt.translation.loading import load_models
    from nmt.translation.pipeline import Pipeline

    loading = LoadOptions(**_given(arguments, LoadOptions.model_fields))
    model = load_models(arguments.models, loading, tunes=True)
    target_lang = arguments.target_lang if checks_target or not model.config.target_lang else None
    pipeline = Pipeline.of(model.towards(arguments.source_lang, target_lang))
    glossary = _glossary(arguments, pipeline.direction)
    return pipeline.using(options, glossary, _memory(arguments, pipeline.direction))


def _glossary(arguments: argparse.Namespace, direction: "Direction") -> "Glossary | None":
    from nmt.system.text_file import TextFile
    from nmt.translation.terms.glossary import Glossary

    if not (names := getattr(arguments, "glossary", None)):
        return None
    option = "--glossary-encoding"
    if arguments.glossary_encoding:
        files = [TextFile.given(name, arguments.glossary_encoding, option) for name in names]
    else:
        files = [TextFile(name, arguments.encoding, option) for name in names]
    return Glossary.read(files, *direction)


def _memory(arguments: argparse.Namespace, direction: "Direction") -> "Memory | None":
    from nmt.system.text_file import TextFile
    from nmt.translation.memory import Memory

    if not (names := getattr(arguments, "memory", None)):
        return None
    files = (TextFile.given(name, arguments.memory_encoding, "--memory-encoding") for name in names)
    return Memory.read(files, *direction)


def _given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names if name in arguments}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
