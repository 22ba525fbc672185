"""The states to resume from. A file's name holds its checksum, so the two appear as one."""

import hashlib
import io
import logging
import pickle
from pathlib import Path
from typing import Any

import torch

from nmt.errors import UserError
from nmt.files import check_format_version, write_bytes

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_KEPT = 2


def save_checkpoint(folder: Path, step: int, state: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save({"format_version": FORMAT_VERSION, **state}, buffer)
    content = buffer.getbuffer()
    path = folder / f"step-{step:09d}-{_checksum(content)}.pt"
    folder.mkdir(exist_ok=True)
    write_bytes(path, content)
    earlier = [each for each in _newest_first(folder) if _step_of(each) < step]
    for each in set(_newest_first(folder)) - {path, *earlier[: _KEPT - 1]}:
        each.unlink()


def load_checkpoint(folder: Path) -> dict[str, Any] | None:
    """The newest state that is whole, or None if none was ever saved."""
    paths = _newest_first(folder)
    for path in paths:
        content = path.read_bytes()
        if not path.stem.endswith(_checksum(content)):
            log.warning(f"The checkpoint {path} is damaged, and is passed over.")
            continue
        try:
            state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        except pickle.UnpicklingError:
            raise UserError(f"{path} holds more than tensors and data; it is not opened.") from None
        check_format_version(state.get("format_version"), FORMAT_VERSION, path)
        for damaged in paths[: paths.index(path)]:  # or it would count as the next one's spare
            damaged.replace(damaged.with_suffix(".damaged"))
        return state
    if paths:
        raise UserError(f"every checkpoint in {folder} is damaged. Start afresh in a new run_dir.")
    return None


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"step-{'[0-9]' * 9}-*.pt"), reverse=True)


def _step_of(path: Path) -> int:
    return int(path.name.split("-")[1])


def _checksum(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
