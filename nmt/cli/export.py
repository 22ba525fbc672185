"""Convert a model for CTranslate2, which translates without torch, for transformers or for Argos.

nmt export runs/de-en -o de-en-int8 --precision int8
echo "Ein Hund rennt." | nmt translate de-en-int8
nmt export runs/en-de-fine-tuned --format transformers -o for-the-hub
nmt export runs/de-en -o de-en.argosmodel
"""

import argparse
from pathlib import Path

from nmt.cli.options import PRECISIONS, add_language_arguments
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import write_bytes
from nmt.system.outputs import check_new_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a run directory or a model directory")
    add(
        "-o", "--output", type=Path, required=True, metavar="PATH", help="the new folder or package"
    )
    add("--precision", default="auto", choices=PRECISIONS, help="for the weights (default: fp32)")
    add(
        "--format",
        choices=["ctranslate2", "transformers", "argos"],
        help="default: ctranslate2, or argos for a name that ends in .argosmodel",
    )
    add_language_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    output = arguments.output
    kind = arguments.format or ("argos" if output.suffix == ".argosmodel" else "ctranslate2")
    _check(arguments, kind)

    from nmt.store import migrations
    from nmt.store.card import notice_of_licence
    from nmt.store.model_config import CARD
    from nmt.store.stored_model import StoredModel

    stored = StoredModel.read(arguments.model)
    notice_of_licence(stored.tokenizer)
    path = stored.folder / CARD
    card = migrations.card(path.read_bytes()) if path.exists() else None
    output.parent.mkdir(parents=True, exist_ok=True)
    if kind == "argos":
        from nmt.engines.argos import write_argos_package

        direction = stored.config.direction(arguments.source_lang, arguments.target_lang)
        write_argos_package(stored, direction, output, arguments.precision, card)
    elif kind == "ctranslate2":
        from nmt.engines.conversion import write_export

        write_export(stored, output, arguments.precision)
    else:
        from nmt.store.pretrained.exporting import write_for_transformers

        write_for_transformers(stored, output)
    if card and output.is_dir():
        write_bytes(output / CARD, card)
    log.info(f"Wrote {output}.")


def _check(arguments: argparse.Namespace, kind: str) -> None:
    from nmt.engines.ctranslate2_engine import import_ctranslate2

    if kind == "argos" and arguments.output.exists():
        raise UserError(f"{arguments.output} exists already. Name a new file.")
    check_new_folder(arguments.output)
    if kind != "argos" and (arguments.source_lang or arguments.target_lang):
        raise UserError("this export keeps all directions. Only an Argos package takes languages.")
    if kind != "transformers":
        import_ctranslate2()
    elif arguments.precision not in ("auto", "fp32"):
        raise UserError("an export for transformers is in fp32. Leave out --precision.")
