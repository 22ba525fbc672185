"""Convert a model for CTranslate2, which translates without torch, or for transformers.

nmt export runs/de-en -o de-en-int8 --precision int8
echo "Ein Hund rennt." | nmt translate de-en-int8
nmt export runs/en-de-fine-tuned --format transformers -o for-the-hub
"""

import argparse
from pathlib import Path

from nmt.cli.options import PRECISIONS
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import write_bytes
from nmt.system.outputs import check_new_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a run directory or a model directory")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="the new folder")
    add("--precision", default="auto", choices=PRECISIONS, help="for the weights (default: fp32)")
    add(
        "--format",
        default="ctranslate2",
        choices=["ctranslate2", "transformers"],
        help="default: ctranslate2",
    )


def run(arguments: argparse.Namespace) -> None:
    from nmt.engines.ctranslate2_engine import import_ctranslate2

    check_new_folder(arguments.output)
    if arguments.format == "ctranslate2":
        import_ctranslate2()
    elif arguments.precision not in ("auto", "fp32"):
        raise UserError("an export for transformers is in fp32. Leave out --precision.")

    from nmt.engines.conversion import write_export
    from nmt.store import migrations
    from nmt.store.card import notice_of_licence
    from nmt.store.finding import find_model_folder
    from nmt.store.model_config import CARD
    from nmt.store.stored_model import StoredModel

    stored = StoredModel.read(arguments.model)
    notice_of_licence(stored.tokenizer)
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    if arguments.format == "ctranslate2":
        write_export(stored, arguments.output, arguments.precision)
    else:
        from nmt.store.pretrained.exporting import write_for_transformers

        write_for_transformers(stored, arguments.output)
    if (card := find_model_folder(arguments.model) / CARD).exists():
        write_bytes(arguments.output / CARD, migrations.card(card.read_bytes()))
    log.info(f"Wrote {arguments.output}.")
