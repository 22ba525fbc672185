"""The run directory: its files and their formats, and the lock that keeps a second run out."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from nmt.config.architectures import DEFAULT_ARCHITECTURE
from nmt.config.request import check, read_yaml, to_yaml
from nmt.config.settings import Direction, Settings
from nmt.corpus.overlap import SeenText
from nmt.corpus.pairs import DROPPED_FILE, Pair
from nmt.store import migrations
from nmt.store.finding import find_model_folder
from nmt.store.model_config import CARD, copy_model
from nmt.store.results import Results
from nmt.store.seen_text import write_seen
from nmt.store.typed_json import Stored, read_stored
from nmt.system.checksums import CHECKSUMS, remove_checked, verify, write_checked
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import (
    PARTIAL_PREFIX,
    as_json,
    atomically,
    remove,
    user_path,
    write_bytes,
    write_lines,
)
from nmt.text.tokenizer import Tokenizer

FORMAT_VERSION = 2


class ParentTest(BaseModel):
    """A copy of the test set that the parent's run was scored on."""

    pairs: dict[str, list[Pair]]  # by direction


class SyntheticPart(BaseModel):
    """Pairs whose sources the reverse model wrote, or whose targets the teacher wrote."""

    direction: Direction
    seconds: float  # of the time budget, spent when this part was done
    is_last: bool
    pairs: list[Pair]

    @staticmethod
    def pairs_of(parts: "Sequence[SyntheticPart]", direction: Direction) -> list[Pair]:
        return [pair for part in parts if part.direction == direction for pair in part.pairs]


class StoredPlan(BaseModel):
    """What the recipe expected of the run's first budget."""

    target_tokens: int
    steps: int
    speed_factor: float | None = None  # the measured speed over the nominal, under a time budget


class Origin(BaseModel):
    """What a later command is compared with, before it may resume the run."""

    named: list[str]  # the keys that the first command set
    chosen: list[str] = []  # those that the recipe added
    corpus: dict[str, str]  # a fingerprint of each split's content
    pairs_may_differ: bool = False  # whether the same files may now be read as other pairs
    plugins: dict[str, str] = {}  # the checksum of each plug-in's part that the run uses
    inherited: str | None = None  # the fingerprint of what its parent and teachers had seen
    plan: StoredPlan | None = None


class WordCounts(BaseModel):
    """How often each word of the targets occurs in training, in any letter case."""

    by_direction: Mapping[str, Mapping[str, int]]
    is_sample: bool  # whether only a part of a large corpus was counted


class MemoryLimits(BaseModel):
    piece_tokens: dict[str, int] = {}  # micro-batch sizes, for each device that ran out of memory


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
        self.card = path / "card.md"
        self.parent_test = path / "parent-test.json"
        self.reverse = path / "reverse"
        self.synthetic = path / "synthetic"
        self.teacher = path / "teacher"
        self.records = path / "records"
        self.seen = path / "seen"
        self.seen_by_parents = path / "seen-by-parents"

    def teachers(self, settings: Settings) -> list[Path]:
        """The run's copies of its teachers."""
        return [self.teacher / str(n) for n, _ in enumerate(settings.train.teacher, 1)]

    def test_files(self, direction: str | None = None, name: str | None = None) -> list[Path]:
        """The sources, references and hypotheses. A multilingual run names the direction.

        Without the `name` of one, they hold all test sets end to end.
        """
        stem = ".".join(filter(None, ["test", direction, name]))
        return [self.path / f"{stem}.{suffix}" for suffix in ("src", "ref", "hyp")]

    @classmethod
    def of(cls, settings: Settings) -> "RunDir":
        name = settings.experiment or "-".join(
            map("+".join, (settings.data.sources, settings.data.targets))
        )
        tuned = "fine-tuned" if settings.train.init_from else None
        student = "student" if settings.train.teacher else None
        suffixes = settings.model.name, tuned, student, settings.variant
        name += "".join(
            f"-{suffix}" for suffix in suffixes if suffix not in (DEFAULT_ARCHITECTURE, None)
        )
        return cls(user_path(settings.run_dir) if settings.run_dir else Path("runs") / name)

    @property
    def is_started(self) -> bool:
        return self.config.exists() and self.origin.exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out. If no run starts, the folders made for it are removed."""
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
            self._remove_leftovers()
            migrations.update_cards([self.card, self.model / CARD])
            yield
        finally:
            lock.release()
            if made and not self.origin.exists():
                remove(Path(lock.lock_file))
                for folder in made:
                    if not any(folder.iterdir()):
                        folder.rmdir()

    def _remove_leftovers(self) -> None:
        """What a kill left half written. Other folders here may be other runs, still at work."""
        folders = self.model, self.checkpoints, self.snapshots, self.synthetic, self.teacher
        for folder in (self.path, *folders):
            for abandoned in folder.glob(f"{PARTIAL_PREFIX}*"):
                remove(abandoned)
        if self.reverse.is_dir():
            RunDir(self.reverse)._remove_leftovers()

    def _check_is_ours(self) -> None:
        """A run writes `origin.json` first, so without that file, others are someone else's."""
        files = self.config, self.tokenizer, self.dropped, self.results, self.metrics, self.card
        folders = self.model, self.parent, self.checkpoints, self.reverse, self.synthetic
        records = self.seen, self.seen_by_parents, self.parent_test
        taken = [
            path
            for path in (*files, *folders, *records, *self.test_files(), self.path / CHECKSUMS)
            if path.exists()
        ]
        if taken and not self.origin.exists():
            raise UserError(
                f"{self.path} is not a run, and a run would overwrite its {taken[0].name}. "
                "Choose another run_dir."
            )

    def start(
        self,
        settings: Settings,
        tokenizer: Tokenizer,
        origin: Origin,
        drops: Sequence[Path],
        parent_test: ParentTest | None = None,
        seen: SeenText | None = None,
        inherited: SeenText | None = None,
    ) -> None:
        """Write a new run's files. Parents and teachers are copied, so the originals may go."""
        if settings.train.teacher and self.teacher.exists() and not self.origin.exists():
            raise UserError(f"the run would overwrite {self.teacher}. Choose another run_dir.")
        write_checked(self.origin, _as_stored(origin))
        write_checked(self.tokenizer, tokenizer.model)
        with atomically(self.dropped) as partial, partial.open("wb") as joined:
            for path in drops:
                with path.open("rb") as of_direction:
                    shutil.copyfileobj(of_direction, joined)
        # An earlier start that was interrupted may have left these, for another parent.
        for folder in (self.parent, self.seen_by_parents):
            remove(folder)
        if self.parent_test.exists():
            remove_checked(self.parent_test)
        if parent_test:
            write_checked(self.parent_test, _as_stored(parent_test))
        if seen:
            write_seen(self.seen, seen)
        if inherited:
            write_seen(self.seen_by_parents, inherited)
        if settings.train.init_from:
            copy_model(find_model_folder(Path(settings.train.init_from)), self.parent)
        for original, copy in zip(settings.train.teacher, self.teachers(settings), strict=True):
            self.teacher.mkdir(exist_ok=True)
            remove(copy)
            copy_model(find_model_folder(Path(original)), copy)
        self.write_settings(settings)

    def verify(self, edited: Sequence[Path] = ()) -> bool:
        """Check the run's own files, but not its config if that is `edited`. Returns if it is."""
        is_ours = any(map(self.config.samefile, edited))
        verify(self.path, optional=[self.results.name], unchecked=[self.config.name] * is_ours)
        return is_ours

    def read_tokenizer(self) -> Tokenizer:
        return Tokenizer.load(self.tokenizer)

    def read_origin(self) -> Origin:
        return read_stored(self.origin, Origin, FORMAT_VERSION, migrations.origin)

    def read_settings(self) -> Settings:
        return check(migrations.run_config(read_yaml(self.config), self.config))

    def write_settings(self, settings: Settings) -> None:
        write_checked(self.config, to_yaml(settings).encode())

    def read_results(self) -> Results | None:
        if not self.results.exists():
            return None
        return read_stored(self.results, Results, FORMAT_VERSION, migrations.results)

    def write_results(self, results: Results) -> None:
        write_checked(self.results, _as_stored(results))

    def retire_results(self) -> None:
        if results := self.read_results():
            self._remove_card()
            self.results.replace(self.path / f"results-step-{results.steps}.json")

    def read_retired_results(self) -> Results | None:
        """Those from before the run's last extension."""
        paths = sorted(self.path.glob("results-step-*.json"), key=lambda p: (len(p.name), p.name))
        return (
            read_stored(paths[-1], Results, FORMAT_VERSION, migrations.results) if paths else None
        )

    def read_record(self, name: str, kind: type[Stored]) -> Stored | None:
        """What a stage has stored under this name, if anything."""
        return _read_if_there(self.records / f"{name}.json", kind)

    def write_record(self, name: str, record: BaseModel) -> None:
        self.records.mkdir(exist_ok=True)
        write_bytes(self.records / f"{name}.json", _as_stored(record))

    def write_card(self, lines: list[str]) -> None:
        self._remove_card()
        write_lines(self.card, lines)
        if (copy := self.model / CARD).exists():
            log.warning(f"{copy} is your own, so it stays as it is. The new card is {self.card}.")
        else:
            write_lines(copy, lines)

    def _remove_card(self) -> None:
        """The model's copy stays if the user has edited it."""
        copy = self.model / CARD
        if self.card.exists() and copy.exists() and copy.read_bytes() == self.card.read_bytes():
            copy.unlink()
        self.card.unlink(missing_ok=True)

    def read_parent_test(self) -> ParentTest | None:
        return _read_if_there(self.parent_test, ParentTest)

    def read_synthetic(self) -> list[SyntheticPart]:
        verify(self.synthetic)
        paths = sorted(self.synthetic.glob("part-*.json"))
        return [read_stored(path, SyntheticPart, FORMAT_VERSION) for path in paths]

    def write_synthetic(self, number: int, part: SyntheticPart) -> None:
        self.synthetic.mkdir(exist_ok=True)
        write_checked(self.synthetic / f"part-{number:05d}.json", _as_stored(part))

    def read_memory_limits(self) -> dict[str, int]:
        return (_read_if_there(self.memory, MemoryLimits) or MemoryLimits()).piece_tokens

    def write_memory_limits(self, tokens: dict[str, int]) -> None:
        write_bytes(self.memory, _as_stored(MemoryLimits(piece_tokens=tokens)))

    def read_metrics(self) -> list[dict[str, float]]:
        """The rows of metrics.jsonl, without a last one that a kill left unfinished."""
        rows = []
        for line in self.metrics.read_bytes().splitlines() if self.metrics.exists() else []:
            with suppress(ValueError):
                rows.append(json.loads(line))
        return rows


def _read_if_there(path: Path, kind: type[Stored]) -> Stored | None:
    return read_stored(path, kind, FORMAT_VERSION) if path.exists() else None


def _as_stored(content: BaseModel) -> bytes:
    return as_json({"format_version": FORMAT_VERSION} | content.model_dump(exclude_none=True))
