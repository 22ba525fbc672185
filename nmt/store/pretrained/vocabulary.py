"""A pretrained model's vocabulary, from SentencePiece's files or from `tokenizer.json`."""

from base64 import b64decode
from dataclasses import dataclass, field
from typing import Any

import sentencepiece

from nmt.store.pretrained.repository import Repository
from nmt.system.errors import UserError
from nmt.text.sentencepiece_model import new_model, parsed

# These only reduce white space, which our own `normalise` does.
_HARMLESS_NORMALISERS = {"Strip", "Replace", "NFC"}


@dataclass
class Vocabulary:
    splitter: Any  # a SentencePiece model, whose own ids do not matter
    ids: dict[str, int]  # the model's
    special: set[str] = field(default_factory=set)  # no text is ever split into these
    added: set[str] = field(default_factory=set)  # these are never split

    def add_tokens(self, repository: Repository) -> "Vocabulary":
        """transformers has listed the tokens that were added to a vocabulary in three ways."""
        config = repository.json("tokenizer_config.json")
        listed = config.get("added_tokens_decoder", {}).items()
        entries = [entry | {"id": int(token)} for token, entry in listed]
        entries += repository.json("tokenizer.json").get("added_tokens", [])
        special = {entry["content"] for entry in entries if entry.get("special")}
        special.update(
            listed_special(repository, "additional_special_tokens", "extra_special_tokens")
        )
        added = repository.json("added_tokens.json") | {e["content"]: e["id"] for e in entries}
        taken = set(added.values())
        self.added |= added.keys() - special - self.ids.keys()
        self.ids = {piece: n for piece, n in self.ids.items() if n not in taken} | added
        self.special |= special & self.ids.keys()
        return self


def listed_special(repository: Repository, *keys: str) -> list[str]:
    files = map(repository.json, ("tokenizer_config.json", "special_tokens_map.json"))
    listed = (token for file in files for key in keys for token in file.get(key) or [])
    return [token if isinstance(token, str) else token["content"] for token in listed]


def read_splitter(repository: Repository, name: str) -> Any:
    """A SentencePiece model, as a message of protobuf."""
    content = repository.need(name).read_bytes()
    try:
        sentencepiece.SentencePieceProcessor().load_from_serialized_proto(content)
    except RuntimeError:
        raise UserError(f"{name} of {repository.name} is not a SentencePiece model.") from None
    return parsed(content)


def ids_of(splitter: Any, offset: int = 0) -> dict[str, int]:
    return {piece.piece: n + offset for n, piece in enumerate(splitter.pieces)}


def from_json(repository: Repository, instead_of: str) -> Vocabulary:
    """The same splitting as a SentencePiece model, for a folder that has only `tokenizer.json`."""
    if not (content := repository.json("tokenizer.json")):
        raise UserError(f"{repository.name} is incomplete: no {instead_of} or tokenizer.json.")
    model = content["model"]
    splitter = new_model()
    spec = splitter.trainer_spec
    spec.byte_fallback = model.get("byte_fallback", False)
    if isinstance(model["vocab"], list):
        scores = dict(model["vocab"])
        ids = {piece: n for n, (piece, _) in enumerate(model["vocab"])}
    elif "merges" in model and any(piece.startswith("▁") for piece in model["vocab"]):
        spec.model_type = spec.BPE
        ids = model["vocab"]
        scores = {piece: 0.0 for piece in ids if len(piece) == 1}
        for rank, merge in enumerate(model["merges"]):
            scores.setdefault("".join(merge.split(" ") if isinstance(merge, str) else merge), -rank)
    else:
        raise UserError(f"{repository.name} has a tokenizer that is not of SentencePiece's kind.")
    for piece, score in scores.items():
        splitter.pieces.add(piece=piece, score=score)
    splitter.normalizer_spec.precompiled_charsmap = _normalising(content["normalizer"], repository)
    return Vocabulary(splitter, ids)


def _normalising(normaliser: dict[str, Any] | None, repository: Repository) -> bytes:
    table = b""
    for step in normaliser.get("normalizers", [normaliser]) if normaliser else []:
        if step["type"] == "Precompiled":
            table = b64decode(step["precompiled_charsmap"] or "")
        elif step["type"] == "NFKC":
            rules = sentencepiece.SentencePieceNormalizer(rule_name="nfkc")
            table = parsed(rules.serialized_model_proto()).normalizer_spec.precompiled_charsmap
        elif step["type"] not in _HARMLESS_NORMALISERS:
            raise UserError(f"{repository.name} normalises by {step['type']}, which nmt cannot.")
    return table
