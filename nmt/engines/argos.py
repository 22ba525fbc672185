"""A model as a package for Argos Translate and LibreTranslate: CTranslate2's files in a zip."""

import json
import tempfile
import zipfile
from pathlib import Path

from nmt.config.settings import Direction
from nmt.engines.conversion import write_checked_weights
from nmt.store.model_config import ANY_LANGUAGE, CARD, CONFIG
from nmt.store.stored_model import StoredModel
from nmt.system.errors import UserError
from nmt.system.files import atomically, read_json, write_json
from nmt.text.languages import argos_code, english_name
from nmt.text.sentencepiece_model import parsed, serialised
from nmt.text.tags import Tags, tags_for


def write_argos_package(
    stored: StoredModel, direction: Direction, path: Path, precision: str, card: bytes | None
) -> None:
    """Write the file atomically. A package has one direction."""
    tokenizer = stored.tokenizer
    tags = tags_for(tokenizer, direction)
    _check_fits(stored, direction, tags)
    source, target = map(argos_code, direction)
    metadata = {"package_version": "1.0", "argos_version": "1.11.0"}
    metadata |= {"from_code": source, "from_name": english_name(direction[0])}
    metadata |= {"to_code": target, "to_name": english_name(direction[1])}
    metadata["target_prefix"] = "".join(tokenizer.pieces_of(tags.target))
    # Argos only joins the pieces of a target, so the source's model serves both sides.
    splitter = serialised(parsed(tokenizer.for_sources.without_paths().model), None)
    root = f"translate-{source}_{target}-nmt"
    with tempfile.TemporaryDirectory() as scratch, atomically(path) as unfinished:
        model = Path(scratch)
        never = [token for token in tokenizer.banned_ids if token not in tags.target]
        write_checked_weights(stored, model, precision, never)  # Argos bans no token itself
        for tag in tokenizer.pieces_of(tags.source):  # CTranslate2 adds it in the place of BOS
            options = {"add_source_bos": True, "bos_token": tag}
            write_json(model / CONFIG, read_json(model / CONFIG) | options)
        with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
            # Argos reads this in the system's encoding, so it is in ASCII.
            package.writestr(f"{root}/metadata.json", json.dumps(metadata, indent=2))
            package.writestr(f"{root}/sentencepiece.model", splitter)
            if card:
                package.writestr(f"{root}/{CARD}", card)
            for name in (CONFIG, "model.bin", "shared_vocabulary.json"):
                package.write(model / name, f"{root}/model/{name}")


def _check_fits(stored: StoredModel, direction: Direction, tags: Tags) -> None:
    if stored.config.preprocessing != "none":
        raise UserError("Argos cannot lower-case and tokenise. Train with data.preprocessing=none.")
    if ANY_LANGUAGE in direction:
        raise UserError(
            "this model does not name its languages. Add --source-lang and --target-lang."
        )
    if max(map(len, tags)) > 1:
        prompt = " ".join(stored.tokenizer.pieces_of(tags.source))
        raise UserError(
            f"Argos can put only one token before a source, and this model needs: {prompt}. No "
            "setting changes that. `nmt serve` answers LibreTranslate's clients with any model."
        )
