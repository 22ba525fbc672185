"""The files of a model in transformers' layout, in a folder or on the Hub."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any

import regex
import yaml

from nmt.system.checksums import checksum_of
from nmt.system.errors import UserError
from nmt.system.files import read_json

_HEADER = regex.compile(r"\A\ufeff?\s*---\s*\n(.*?)\n---", regex.S)
_READ = regex.compile(r".*\.(json|model|spm|safetensors)|pytorch_model.*\.bin|README\.md")


class Repository(ABC):
    name: str  # for messages
    public_name: str  # for a card, which must not show a path

    @abstractmethod
    def find(self, name: str) -> Path | None:
        """The file on this machine, or None if the model has no such file."""

    @property
    @abstractmethod
    def fingerprint(self) -> object:
        """It changes whenever a file does."""

    def need(self, name: str) -> Path:
        if path := self.find(name):
            return path
        raise UserError(f"{self.name} is incomplete: it has no {name}.")

    def json(self, name: str) -> dict[str, Any]:
        """An optional file's content."""
        content = read_json(path) if (path := self.find(name)) else {}
        if not isinstance(content, dict):
            raise UserError(f"{name} of {self.name} is damaged: it should hold an object.")
        return content

    @cached_property
    def config(self) -> dict[str, Any]:
        self.need("config.json")
        return self.json("config.json")

    @cached_property
    def card(self) -> dict[str, Any]:
        """The YAML header of the model's card."""
        path = self.find("README.md")
        header = _HEADER.match(path.read_text("utf-8", "replace")) if path else None
        try:
            fields = yaml.load(header[1], yaml.BaseLoader) if header else None  # `no` is Norwegian
        except yaml.YAMLError:
            return {}
        return fields if isinstance(fields, dict) else {}

    def card_list(self, key: str) -> list[str]:
        value = self.card.get(key) or []
        return list(map(str, value if isinstance(value, list) else [value]))


class Folder(Repository):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = str(path)
        self.public_name = path.absolute().name

    def find(self, name: str) -> Path | None:
        return path if (path := self.path / name).is_file() else None

    @property
    def fingerprint(self) -> object:
        files = (path for path in self.path.iterdir() if _READ.fullmatch(path.name))
        return [self.public_name, {p.name: _checksum(p) for p in files if p.is_file()}]


_checksums: dict[tuple[int, ...], str] = {}


def _checksum(path: Path) -> str:
    """A command looks its model up several times, and weights take seconds to read."""
    state = path.stat()
    key = state.st_dev, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns
    _checksums[key] = _checksums.get(key) or checksum_of(path)
    return _checksums[key]
