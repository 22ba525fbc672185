"""The file of a SentencePiece model, and what a pretrained model's tokenizer adds to it.

The addition lies in a field that the format leaves to others, so SentencePiece still opens it.
"""

from typing import Any

from pydantic import BaseModel, ConfigDict

_FIELD = 200
_KEY = b"\xc2\x0c"  # as protobuf writes that field's number and type
_START = b'{"family":'


class Imported(BaseModel):
    """Where a pretrained vocabulary is from, and how its model is told what to translate.

    Every model that descends from the pretrained one has its tokenizer, and so has this too.
    """

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    family: str  # transformers' `model_type`
    name: str
    licence: str | None = None
    special_ids: list[int | None]  # the family's own ids for PAD, UNK, BOS and EOS
    source_model: bytes = b""  # if the sources have a SentencePiece model of their own
    language_tags: dict[str, list[str]] = {}  # the pieces that name each language
    tags_both_sides: bool = False  # or else the source starts with the target language's tag
    prefixes: dict[str, dict[str, list[str]]] = {}  # a prompt's pieces, by source and target


def new_model(**fields: Any) -> Any:
    from sentencepiece import sentencepiece_model_pb2

    return sentencepiece_model_pb2.ModelProto(**fields)  # type: ignore[attr-defined]


def parsed(model: bytes) -> Any:
    return new_model().FromString(model)


def serialised(proto: Any, imported: Imported | None) -> bytes:
    """The model with this addition, and no other."""
    from google.protobuf.wrappers_pb2 import BytesValue

    proto.DiscardUnknownFields()
    model: bytes = proto.SerializeToString()
    if not imported:
        return model
    as_first_field: bytes = BytesValue(
        value=imported.model_dump_json().encode()
    ).SerializeToString()
    return model + _KEY + as_first_field[1:]


def read_imported(model: bytes) -> Imported | None:
    if _START not in model:  # this spares our own models the import of protobuf
        return None
    from google.protobuf.unknown_fields import UnknownFieldSet

    added = [field.data for field in UnknownFieldSet(parsed(model)) if field.field_number == _FIELD]
    return Imported.model_validate_json(added[0]) if added else None
