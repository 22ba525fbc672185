"""The cache: folders that are built once, and named by a hash of their inputs."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock

from nmt.system.checksums import Damaged, seal, verify
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import PARTIAL_PREFIX, atomically, remove, user_path

# Raise this when cleaning, the tokenizer or a cached format changes.
_VERSION = 3


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]


def cache_root(setting: str | None) -> Path:
    root = setting or os.environ.get("NMT_CACHE") or platformdirs.user_cache_dir("nmt")
    return user_path(root)


@dataclass(frozen=True)
class Cache:
    root: Path
    build_root: Path  # where new folders are built; only a dry run has its own

    def holds(self, kind: str, inputs: object) -> bool:
        return (self.root / _name(kind, inputs)).is_dir()

    def find(self, kind: str, inputs: object) -> Path | None:
        """The folder, if it exists and matches its checksums."""
        folder = self.root / _name(kind, inputs)
        if not folder.is_dir():
            return None
        if damage := _damage(folder):
            log.warning(f"{damage.path} {damage.state}. This part of the cache is built again.")
        return None if damage else folder

    def folder(self, kind: str, inputs: object, build: Callable[[Path], None]) -> Path:
        """Find the folder, or build it. Two processes that want the same one share one build."""
        if existing := self.find(kind, inputs):
            return existing
        name = _name(kind, inputs)
        folder = self.build_root / name
        with self._locked(name):
            if not folder.is_dir() or _damage(folder):
                for abandoned in self.build_root.glob(f"{PARTIAL_PREFIX}*-{name}"):
                    remove(abandoned)
                with atomically(folder) as partial:
                    partial.mkdir()
                    build(partial)
                    seal(partial)
                    if folder.exists():  # moved first, so that no process finds half of it
                        remove(folder.replace(folder.with_name(f"{PARTIAL_PREFIX}old-{name}")))
        return folder

    @contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                self.build_root.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=self.build_root).close()
                stack.enter_context(FileLock(self.build_root / f"{name}.lock"))
            except OSError as error:
                raise UserError(
                    f"cannot write to the cache folder {self.build_root}: {error.strerror}. "
                    "Choose another with data.cache_dir."
                ) from None
            yield


def _damage(folder: Path) -> Damaged | None:
    try:
        verify(folder)
    except Damaged as damage:
        return damage
    return None


def _name(kind: str, inputs: object) -> str:
    return f"{kind}-{digest([_VERSION, inputs])}"
