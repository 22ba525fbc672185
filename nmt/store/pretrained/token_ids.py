"""A pretrained vocabulary in our order: PAD, UNK, BOS and EOS first, and the rest as they were.

Every row of the model stays, even one that no text has, so that its softmax stays the same.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nmt.store.pretrained.vocabulary import Vocabulary
from nmt.system.errors import UserError
from nmt.text.sentencepiece_model import new_model
from nmt.text.tokenizer import BOS, UNKNOWN

SPECIAL_PIECES = ["<pad>", "<unk>", "<s>", "</s>"]
_SPARE = ("<unused ", "<extra_id_")
_LEAST_SCORE = -1e9


@dataclass(frozen=True)
class Reordered:
    pieces: list[str]
    # The model's own id for each piece. It reads a piece without one as UNK, and never writes it.
    source_ids: list[int | None]
    target_ids: list[int | None]
    control: set[str]

    @classmethod
    def of(
        cls, source: Vocabulary, target: Vocabulary, rows: int, start: int, name: str
    ) -> "Reordered":
        """`rows` is the size of the output layer, and the decoder first reads the id `start`."""
        if lacking := {"<unk>", "</s>"} - (source.ids.keys() & target.ids.keys()):
            raise UserError(f"the vocabulary of {name} has no {min(lacking)}.")
        by_id = {token: piece for piece, token in target.ids.items()}
        theirs = [by_id.get(token, f"<unused {token}>") for token in range(rows)]
        control = {*source.special, *target.special, *(set(theirs) - target.ids.keys())}
        ids = {piece: token for token, piece in enumerate(theirs)}
        # BOS takes the row of the decoder's start, or else one that is of no use to translating.
        spare = [piece for piece in theirs if piece.lstrip("▁").startswith(_SPARE)]
        if theirs[start] not in SPECIAL_PIECES or (spare and "<s>" not in ids):
            replaced = spare[-1] if theirs[start] in SPECIAL_PIECES else theirs[start]
            if "<s>" in ids:
                raise UserError(f"the decoder of {name} starts with {replaced}, which nmt cannot.")
            ids["<s>"] = ids.pop(replaced)
        splitting = (piece for side in (source, target) for piece in _splitting(side))
        splitting = (piece for piece in splitting if piece not in control)
        is_joint = source.ids == target.ids
        extra = [*(() if is_joint else source.ids), *splitting, "▁"]
        pieces = list(dict.fromkeys([*SPECIAL_PIECES, *ids, *extra]))
        target_ids = [ids.get(piece) for piece in pieces]
        source_ids = target_ids if is_joint else [source.ids.get(p) for p in pieces]
        return cls(pieces, source_ids, target_ids, control)

    def start_name(self, start: int) -> str:
        """`model.decoder_start` for this id of theirs."""
        return ["pad", "unk", "bos", "eos"][self.target_ids.index(start)]

    def splitter(self, side: Vocabulary) -> Any:
        """A SentencePiece model with our ids, which splits text as this side's does."""
        theirs = side.splitter
        spec = {"model_type": theirs.trainer_spec.model_type, "unk_surface": UNKNOWN}
        spec |= {"pad_id": 0, "unk_id": 1, "bos_id": BOS, "eos_id": 3}
        model = new_model(trainer_spec=spec, normalizer_spec=theirs.normalizer_spec)
        kinds = model.SentencePiece
        known = {piece.piece: piece for piece in theirs.pieces}
        for text in self.pieces:
            piece = model.pieces.add(piece=text, score=_LEAST_SCORE, type=kinds.UNUSED)
            if text in SPECIAL_PIECES or text in self.control:
                piece.type = kinds.UNKNOWN if text == "<unk>" else kinds.CONTROL
            elif text in side.added:
                piece.MergeFrom(kinds(type=kinds.USER_DEFINED, score=0))
            elif text in known:
                piece.CopyFrom(known[text])
        model.trainer_spec.byte_fallback = any(piece.type == kinds.BYTE for piece in model.pieces)
        return model


def _splitting(side: Vocabulary) -> Iterator[str]:
    """The pieces that text can be split into. Marian's vocabularies lack some of them."""
    return (piece.piece for piece in side.splitter.pieces if piece.type == piece.NORMAL)
