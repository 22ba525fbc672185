"""A run's record of the text that its model has seen. It is no part of the model directory."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel

from nmt.corpus.overlap import ScoredSet, SeenText
from nmt.store.typed_json import read_stored
from nmt.system.checksums import seal, verify
from nmt.system.errors import UserError
from nmt.system.files import atomically, remove, write_json

FORMAT_VERSION = 1
_TRAINED = "trained.npy"
_SETS = "sets.json"


class _Sets(BaseModel):
    format_version: int = FORMAT_VERSION
    is_complete: bool
    sets: list[ScoredSet]


def write_seen(folder: Path, seen: SeenText) -> None:
    remove(folder)
    with atomically(folder) as partial:
        partial.mkdir()
        np.save(partial / _TRAINED, seen.trained)
        sets = _Sets(is_complete=seen.is_complete, sets=list(seen.sets))
        write_json(partial / _SETS, sets.model_dump())
        seal(partial)


def read_seen(folder: Path) -> SeenText | None:
    if not folder.is_dir():
        return None
    verify(folder)
    sets = read_stored(folder / _SETS, _Sets, FORMAT_VERSION)
    try:
        trained = np.load(folder / _TRAINED, allow_pickle=False).astype(np.uint64, copy=False)
    except (ValueError, EOFError) as error:
        raise UserError(f"{folder / _TRAINED} is damaged: {error}") from None
    return SeenText(trained, sets.sets, sets.is_complete)
