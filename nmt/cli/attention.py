"""Show what a model attends to as it translates one sentence.

nmt attention runs/de-en "Ein Hund rennt." -o attention.html
nmt attention runs/de-en "Ein Hund rennt." --target "A dog runs." --layer 2 -o attention.png
"""

import argparse
from pathlib import Path

from nmt.cli.options import add_language_arguments
from nmt.system.errors import UserError
from nmt.system.outputs import is_page_or_plot, output_format, starts_like, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a run directory or a model directory")
    add("text", metavar="TEXT", help="the sentence to translate")
    add("--target", metavar="TEXT", help="force this translation, as teacher forcing does")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help=".html, .png or .json")
    kinds = ["encoder", "decoder", "cross"]
    add("--kind", choices=kinds, help="only this attention (default: all; in a PNG, cross)")
    add("--layer", type=int, metavar="N", help="only this layer, counted from 1")
    add("--head", type=int, metavar="N", help="only this head, counted from 1")
    add_language_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from nmt.system.text_file import is_encodable

    suffix = output_format(arguments.output, [".html", ".png", ".json"])
    if not is_encodable(f"{arguments.text}{arguments.target}"):
        raise UserError("the text is not in the encoding of this terminal's locale.")

    from nmt.config.options import LoadOptions
    from nmt.config.settings import MAX_SEGMENT_TOKENS
    from nmt.reports.attention import as_json, as_page, as_picture, check_size
    from nmt.translation.attention import inspect
    from nmt.translation.loading import load_models

    loading = LoadOptions(device="cpu", precision="fp32", engine="torch")
    model = load_models([arguments.model], loading)
    model = model.towards(arguments.source_lang, arguments.target_lang)
    if suffix != ".png":  # a long text is refused before it is translated, if its length decides
        short = inspect(model, "a", "a")
        heads = short.narrowed(arguments.kind, arguments.layer, arguments.head).heads
        source = len(model.encode_sources([arguments.text])[0])
        target = len(model.encode_targets([arguments.target or ""])[0])
        sizes = {"encoder": source**2, "decoder": target**2, "cross": source * target}
        if max(source, target) <= MAX_SEGMENT_TOKENS:  # a longer text has its own message
            check_size(sum(sizes[head.kind] for head in heads))
    inspection = inspect(model, arguments.text, arguments.target)
    if suffix == ".png" and inspection.heads:
        arguments.kind = arguments.kind or "cross"
    inspection = inspection.narrowed(arguments.kind, arguments.layer, arguments.head)
    write = {".html": as_page, ".png": as_picture, ".json": as_json}[suffix]
    write_output(arguments.output, write(inspection), [arguments.model], _is_earlier_output)


def _is_earlier_output(path: Path) -> bool:
    return is_page_or_plot(path) or starts_like(path, rb'\{"format_version": \d+, "source": ')
