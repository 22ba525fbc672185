"""`checksums.json`: the SHA-256 of a folder's files. A folder without it opens unchecked."""

import hashlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from nmt.system.errors import UserError
from nmt.system.files import atomically, read_json, write_json

CHECKSUMS = "checksums.json"
# A file has two checksums only while it is being replaced.
_BY_NAME = TypeAdapter(dict[str, list[str]])


class Damaged(UserError):
    def __init__(self, path: Path, state: str) -> None:
        super().__init__(path, state)
        self.path = path
        self.state = state

    def __str__(self) -> str:
        return (
            f"{self.path} {self.state}. Copy the folder again from its origin. If you changed it "
            f"on purpose, delete {self.path.with_name(CHECKSUMS)}."
        )


def checksum_of(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def seal(folder: Path) -> None:
    """List every file of a new folder."""
    files = sorted(path for path in folder.iterdir() if path.name != CHECKSUMS)
    write_json(folder / CHECKSUMS, {path.name: [checksum_of(path)] for path in files})


def write_checked(path: Path, content: bytes) -> None:
    with writing_checked(path) as partial:
        partial.write_bytes(content)


@contextmanager
def writing_checked(path: Path) -> Iterator[Path]:
    """Like `atomically`, with a checksum. The folder is valid at every moment, even if killed."""
    listing = path.with_name(CHECKSUMS)
    listed = _read(path.parent)
    with atomically(path) as partial:
        yield partial
        checksum = checksum_of(partial)
        if checksum not in listed.get(path.name, [checksum]):
            write_json(listing, listed | {path.name: [*listed[path.name], checksum]})
    write_json(listing, dict(sorted((listed | {path.name: [checksum]}).items())))


def remove_checked(path: Path) -> None:
    listed = _read(path.parent)
    if listed.pop(path.name, None):
        write_json(path.with_name(CHECKSUMS), listed)
    path.unlink()


def verify(folder: Path, optional: Container[str] = (), unchecked: Container[str] = ()) -> None:
    """Raise `Damaged` for a listed file that has changed, or that is missing and not optional."""
    for name, checksums in _read(folder).items():
        path = folder / name
        if not path.is_file():
            if name not in optional:
                raise Damaged(path, f"is missing, or {CHECKSUMS} is damaged")
        elif name not in unchecked and (checksum := checksum_of(path)) not in checksums:
            if checksum in _read(folder).get(name, []):  # a run has just replaced the file
                continue
            raise Damaged(path, f"does not match {CHECKSUMS}: one is damaged or was replaced")


def _read(folder: Path) -> dict[str, list[str]]:
    path = folder / CHECKSUMS
    try:
        return _BY_NAME.validate_python(read_json(path)) if path.exists() else {}
    except (UserError, ValidationError):
        raise Damaged(path, "is damaged") from None
