"""The options of the commands that run a model, and opening that model."""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nmt.config.options import Options
    from nmt.translation.memory import Memory
    from nmt.translation.result import NBest
    from nmt.translation.terms.glossary import Glossary
    from nmt.translation.translator import Translator

PRECISIONS = ["auto", "fp32", "bf16", "fp16", "int8"]
MODELS: dict[str, Any] = {
    "type": Path,
    "nargs": "+",
    "metavar": "MODEL",
    "help": "a run directory, a model directory or an export; several make an ensemble",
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
    add = parser.add_argument_group("search").add_argument
    add("--beam", type=int, metavar="N", help="1 is greedy search (default: the model's)")
    only_once = "let no run of N tokens occur twice; 0 allows any (default: the model's)"
    add("--no-repeat-ngram", type=int, metavar="N", help=only_once)
    at_least = "write at least R tokens for each of the source's (default: the model's)"
    add("--min-length-ratio", type=float, metavar="R", help=at_least)
    add("--glossary", action="append", metavar="FILE", help="a table of terms; may be repeated")
    add("--glossary-encoding", metavar="E", help="default: the same as --encoding")
    as_plain_text = "treat URLs, tags and placeholders as plain text, and repair nothing"
    add("--no-protect", dest="protect", action="store_false", help=as_plain_text)
    add("--keep", action="append", metavar="REGEX", help="protect what matches; may be repeated")
    add = parser.add_argument_group("sampling, in place of beam search").add_argument
    add("--sample", action="store_true", default=None, help="the next three options imply it")
    add("--temperature", type=float, metavar="T", help="under 1 favours likely tokens (default: 1)")
    add("--top-k", type=int, metavar="K", help="draw from the K likeliest tokens")
    add("--top-p", type=float, metavar="P", help="draw from the fewest tokens that add up to P")
    add("--seed", type=int, metavar="N", help="default: 1")


def checked_options(arguments: argparse.Namespace) -> "Options":
    """Check all options, so that a wrong one is refused before a file or a model is read."""
    from nmt.config.options import LoadOptions, Options, ReadOptions, checked, translation_options

    for kind in (LoadOptions, ReadOptions):
        checked(kind, _given(arguments, kind.model_fields), _flag)
    return translation_options(_given(arguments, Options.model_fields), _flag)


def load_translator(arguments: argparse.Namespace, *, checks_target: bool = True) -> "Translator":
    """Without `checks_target`, a model with one target ignores --target-lang."""
    from nmt.config.options import LoadOptions
    from nmt.translation.loading import load_models
    from nmt.translation.translator import Translator

    options = LoadOptions(**_given(arguments, LoadOptions.model_fields))
    model = load_models(arguments.models, options, tunes=True)
    target_lang = arguments.target_lang if checks_target or not model.config.target_lang else None
    model.towards(arguments.source_lang, target_lang)  # refused now, even if the input is empty
    return Translator(model, arguments.source_lang, target_lang)


def read_glossary(arguments: argparse.Namespace, translator: "Translator") -> "Glossary | None":
    from nmt.system.text_file import TextFile
    from nmt.translation.terms.glossary import Glossary

    names = arguments.glossary or ()
    option = "--glossary-encoding"
    if arguments.glossary_encoding:
        files = [TextFile.given(name, arguments.glossary_encoding, option) for name in names]
    else:
        files = [TextFile(name, arguments.encoding, option) for name in names]
    return Glossary.read(files, *translator._direction) if names else None


def translate_chunks(
    arguments: argparse.Namespace,
    translator: "Translator",
    options: "Options",
    chunks: Iterable[Sequence[str]],
    memory: "Memory | None" = None,
) -> "Iterator[list[tuple[str, NBest]]]":
    """Translate each chunk of lines with the command's glossary. Line numbers run across chunks."""
    glossary, done = read_glossary(arguments, translator), 0
    options = translator._complete(options, glossary)
    for lines in chunks:
        segments = translator._segments(lines, options, first=done + 1)
        found = translator._translate(segments, options, glossary, memory)
        yield list(zip(lines, found, strict=True))
        done += len(lines)
    if glossary and done:
        glossary.warn_if_unused(translator._direction[0])
    if memory and done:
        memory.warn_if_unused(translator._direction[0])


def _given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names if name in arguments}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
