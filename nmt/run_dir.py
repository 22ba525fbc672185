"""The run directory: where its files lie, and the lock that keeps a second run out."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nmt.config.architectures import DEFAULT_ARCHITECTURE
from nmt.config.settings import Settings
from nmt.config.stored import read_values, to_yaml
from nmt.config.values import check
from nmt.data.dropped import DROPPED_FILE
from nmt.errors import UserError
from nmt.files import (
    PARTIAL_PREFIX,
    atomically,
    read_versioned,
    remove,
    write_bytes,
    write_json,
)
from nmt.model_config import copy_model, find_model_folder
from nmt.paths import user_path
from nmt.tokenizer import Tokenizer

FORMAT_VERSION = 1


class RunDir:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.origin = path / "origin.json"
        self.tokenizer = path / "tokenizer.model"
        self.dropped = path / DROPPED_FILE
        self.memory = path / "memory.json"
        self.model = path / "model"
        self.parent = path / "parent"
        self.checkpoints = path / "checkpoints"
        self.snapshots = path / "snapshots"
        self.metrics = path / "metrics.jsonl"
        self.tensorboard = path / "tensorboard"
        self.results = path / "results.json"
        self.test_files = [path / f"test.{suffix}" for suffix in ("src", "ref", "hyp")]

    @classmethod
    def of(cls, settings: Settings) -> "RunDir":
        name = settings.experiment or f"{settings.data.source_lang}-{settings.data.target_lang}"
        tuned = "fine-tuned" if settings.train.init_from else None
        suffixes = settings.model.name, tuned, settings.variant
        name += "".join(f"-{each}" for each in suffixes if each not in (DEFAULT_ARCHITECTURE, None))
        return cls(user_path(settings.run_dir) if settings.run_dir else Path("runs") / name)

    @property
    def is_started(self) -> bool:
        return self.config.exists() and self.origin.exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its process dies. A refused run leaves no folder."""
        made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        lock = FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0)
        except Timeout:
            raise UserError(
                f"another process is training in {self.path}. Wait for it, or set run_dir."
            ) from None
        except OSError as error:
            raise UserError(f"run_dir: cannot write to {self.path}: {error.strerror}") from None
        try:
            self._check_is_ours()
            for folder in (self.path, self.model, self.checkpoints, self.snapshots):
                for abandoned in folder.glob(f"{PARTIAL_PREFIX}*"):
                    remove(abandoned)
            yield
        finally:
            lock.release()
            if made and not self.origin.exists():
                remove(Path(lock.lock_file))
                for folder in made:
                    if not any(folder.iterdir()):
                        folder.rmdir()

    def _check_is_ours(self) -> None:
        """`origin.json` is written first, so without it these files are someone else's."""
        names = [
            self.config,
            self.tokenizer,
            self.dropped,
            self.model,
            self.parent,
            self.checkpoints,
            self.results,
            self.metrics,
        ]
        taken = [path for path in (*names, *self.test_files) if path.exists()]
        if taken and not self.origin.exists():
            raise UserError(
                f"{self.path} is not a run, and a run would overwrite its {taken[0].name}. "
                "Choose another run_dir."
            )

    def start(
        self, settings: Settings, tokenizer: Tokenizer, origin: dict[str, Any], dropped: Path
    ) -> None:
        """A parent is copied, so that the run does not depend on what becomes of it."""
        self._write(self.origin, origin)
        write_bytes(self.tokenizer, tokenizer.model)
        with atomically(self.dropped) as partial:
            shutil.copyfile(dropped, partial)
        remove(self.parent)  # that of a start which was cut short
        if settings.train.init_from:
            copy_model(find_model_folder(Path(settings.train.init_from)), self.parent)
        self.write_settings(settings)

    def read_origin(self) -> dict[str, Any]:
        """The keys that the first command named, and the fingerprints of its corpus."""
        return self._read(self.origin)

    def read_settings(self) -> Settings:
        return check(read_values(self.config))

    def write_settings(self, settings: Settings) -> None:
        write_bytes(self.config, to_yaml(settings).encode())

    def read_results(self) -> dict[str, Any] | None:
        if not self.results.exists():
            return None
        return read_versioned(self.results, FORMAT_VERSION, unstated=1)

    def write_results(self, results: dict[str, Any]) -> None:
        self._write(self.results, results)

    def read_piece_tokens(self) -> dict[str, int]:
        """For each kind of device on which memory has run out."""
        return self._read(self.memory)["piece_tokens"] if self.memory.exists() else {}

    def write_piece_tokens(self, sizes: dict[str, int]) -> None:
        self._write(self.memory, {"piece_tokens": sizes})

    def read_metrics(self) -> list[dict[str, float]]:
        """The whole rows. A kill can leave one unfinished."""
        rows = []
        for line in self.metrics.read_bytes().splitlines() if self.metrics.exists() else []:
            with suppress(ValueError):
                rows.append(json.loads(line))
        return rows

    def retire_results(self) -> None:
        if results := self.read_results():
            self.results.replace(self.path / f"results-step-{results['steps']}.json")

    def _read(self, path: Path) -> dict[str, Any]:
        return read_versioned(path, FORMAT_VERSION)

    def _write(self, path: Path, content: dict[str, Any]) -> None:
        write_json(path, {"format_version": FORMAT_VERSION} | content)
