"""Writing our tokenizer as the files of a tokenizer class of transformers."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from nmt.store.stored_model import StoredModel
from nmt.system.files import write_bytes, write_json
from nmt.text.sentencepiece_model import new_model, parsed, serialised
from nmt.text.tags import own_tags
from nmt.text.tokenizer import BOS, EOS, SPECIAL_IDS, UNK, Tokenizer


def their_order(tokenizer: Tokenizer) -> list[int]:
    """Our id for each of theirs. A pretrained model gets its own back, without our additions."""
    if not (imported := tokenizer.imported):
        return list(range(len(tokenizer)))
    order = list(range(EOS + 1, len(tokenizer)))
    if imported.tags_both_sides:  # these classes number the tags after all pieces, also new ones
        order.sort(key=set(tokenizer.banned_ids).__contains__)
    places = {
        theirs: ours for ours, theirs in enumerate(imported.special_ids) if theirs is not None
    }
    for place in sorted(places):
        order.insert(place, places[place])
    return order


def write_tokenizer(folder: Path, stored: StoredModel, kind: str, order: list[int]) -> None:
    tokenizer = stored.tokenizer.without_paths()
    if kind == "marian":
        config = _write_marian(folder, tokenizer, order)
        config |= stored.config.model_dump(include={"source_lang", "target_lang"})
    elif kind == "m2m_100":
        config = _write_m2m100(folder, tokenizer, order)
    else:
        write_bytes(folder / "spiece.model", _splitter(tokenizer, order))
        config = {"tokenizer_class": "T5Tokenizer", "extra_ids": 0}
    write_json(folder / "tokenizer_config.json", config)


def _write_marian(folder: Path, tokenizer: Tokenizer, order: list[int]) -> dict[str, Any]:
    """Marian's class finds a language's tag by its form."""
    tags = tokenizer.imported.language_tags if tokenizer.imported else own_tags(tokenizer)
    renamed = {tag: f">>{code}<<" for code, (tag,) in tags.items() if not tag.startswith(">>")}
    _write_ids(folder, [renamed.get(piece, piece) for piece in tokenizer.pieces_of(order)])
    for name, side in (("source", tokenizer.for_sources), ("target", tokenizer)):
        write_bytes(folder / f"{name}.spm", serialised(parsed(side.model), None))
    return {"tokenizer_class": "MarianTokenizer"}


def _write_m2m100(folder: Path, tokenizer: Tokenizer, order: list[int]) -> dict[str, Any]:
    control = {token for token in tokenizer.banned_ids if token > EOS}
    plain = [token for token in order if token not in control]
    splitter = _splitter(tokenizer, [UNK, BOS, EOS, *(token for token in plain if token > EOS)])
    write_bytes(folder / "sentencepiece.bpe.model", splitter)
    added = dict(enumerate(tokenizer.pieces_of(order[len(plain) :]), len(plain)))
    config: dict[str, Any] = {"tokenizer_class": "NllbTokenizer"}
    if "__en__" in added.values():
        _write_ids(folder, tokenizer.pieces_of(plain))
        is_wmt21 = added[len(plain)] == "__en__"  # the other list is in alphabetical order
        config = {
            "tokenizer_class": "M2M100Tokenizer",
            "language_codes": "wmt21" if is_wmt21 else "m2m100",
        }
    listed = {n: {"content": piece, "special": True} for n, piece in added.items()}
    return config | {
        "added_tokens_decoder": listed,
        "additional_special_tokens": list(added.values()),
    }


def _write_ids(folder: Path, pieces: list[str]) -> None:
    write_json(folder / "vocab.json", {piece: n for n, piece in enumerate(pieces)})


def _splitter(tokenizer: Tokenizer, order: Sequence[int]) -> bytes:
    """The SentencePiece model with these pieces, in this order."""
    ours = parsed(tokenizer.model)
    specs = {"trainer_spec": ours.trainer_spec, "normalizer_spec": ours.normalizer_spec}
    model = new_model(pieces=[ours.pieces[token] for token in order], **specs)
    tags = set(chain(*tokenizer.imported.language_tags.values())) if tokenizer.imported else set()
    for piece in model.pieces:  # there the user writes a tag into the text
        if piece.type == piece.CONTROL and piece.piece in tags:
            piece.MergeFrom(model.SentencePiece(type=piece.USER_DEFINED, score=0))
    model.trainer_spec.ClearField("unk_surface")
    for name, token in SPECIAL_IDS.items():
        setattr(model.trainer_spec, f"{name}_id", order.index(token) if token in order else -1)
    return serialised(model, None)
