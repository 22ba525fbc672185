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
from nmt.config.settings import Direction, Metric, Scoring, Settings
from nmt.data.overlap import SeenText
from nmt.data.pairs import DROPPED_FILE, Pair
from nmt.store.card import without_paths
from nmt.store.model_config import CARD, copy_model, find_model_folder, read_stored
from nmt.store.scores import ModelScores, Overlap, Search
from nmt.store.seen_text import write_seen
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

FORMAT_VERSION = 1
READERS_VERSION = 3  # raised when the same files and settings give other pairs than before


class ValidMetrics(BaseModel):
    bleu: float
    perplexity: float
    # These are measured only if the best weights are chosen by them.
    chrf: float | None = None
    chrfpp: float | None = None

    def rank(self, metric: Metric) -> tuple[float, float]:
        """Higher is better. Perplexity breaks a tie."""
        score = -self.perplexity if metric == "perplexity" else getattr(self, metric)
        return score, -self.perplexity


class ValidScores(ValidMetrics):
    held_out: bool | None = None  # whether the set was taken from the training text
    scoring: Scoring | None = None  # if it was not scored as cased, raw text
    search: Search | None = None
    overlap: Overlap | None = None


class TestScores(ModelScores):
    published_bleu: float | None = None
    published_for: str | None = None
    pairs: int
    held_out: bool
    inherited: bool = False  # whether it is a parent's or a teacher's test set
    directions: "Mapping[str, TestScores] | None" = None


class ParentField(BaseModel):
    """The scores on the parent's own test set, before and after fine-tuning."""

    before: ModelScores
    after: ModelScores
    share_trained_on: float = 0  # of those pairs, in fine-tuning


class ParentTest(BaseModel):
    """A copy of the test set that the parent's run was scored on."""

    pairs: dict[str, list[Pair]]  # by direction


class SyntheticPart(BaseModel):
    """Pairs whose sources the reverse model wrote, or whose targets the teacher wrote."""

    direction: Direction
    seconds: float  # of the time budget, spent when this part was done
    is_last: bool
    pairs: list[Pair]


class ParentScores(BaseModel):
    """The scores of the model that fine-tuning started from."""

    valid: ValidScores
    test: ModelScores | None = None
    own_field: ParentField | None = None


class TrainingResults(BaseModel):
    """What is known when training ends, before the test."""

    steps: int
    target_tokens: int
    seconds: float  # what the time budget counts
    train_seconds: float  # in updates alone
    processes: int
    resumed_from: list[int]
    weights: str  # which weights the model directory holds, in words
    valid: ValidScores
    parent: ParentScores | None = None


class Trial(BaseModel):
    """A student or its teacher on the test set."""

    model: str
    beam: int
    precision: str
    scores: ModelScores
    sentences_per_second: float


class Results(TrainingResults):
    """A finished run's `results.json`."""

    test: TestScores
    distillation: list[Trial] | None = None


class Origin(BaseModel):
    """What a later command is compared with, before it may resume the run."""

    named: list[str]  # the keys that the first command set
    chosen: list[str] = []  # those that the recipe added
    corpus: dict[str, str]  # a fingerprint of each split's content
    readers: int = 1
    inherited: str | None = None  # the fingerprint of what its parent and teachers had seen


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
        self.seen = path / "seen"
        self.seen_by_parents = path / "seen-by-parents"

    def teachers(self, settings: Settings) -> list[Path]:
        """The run's copies of its teachers."""
        return [self.teacher / str(n) for n, _ in enumerate(settings.train.teacher, 1)]

    def test_files(self, direction: str | None = None) -> list[Path]:
        """The sources, references and hypotheses. A multilingual run names the direction."""
        stem = f"test.{direction}" if direction else "test"
        return [self.path / f"{stem}.{suffix}" for suffix in ("src", "ref", "hyp")]

    @classmethod
    def of(cls, settings: Settings) -> "RunDir":
        name = settings.experiment or "-".join(
            map("+".join, (settings.data.sources, settings.data.targets))
        )
        tuned = "fine-tuned" if settings.train.init_from else None
        student = "student" if settings.train.teacher else None
        suffixes = settings.model.name, tuned, student, settings.variant
        name += "".join(f"-{each}" for each in suffixes if each not in (DEFAULT_ARCHITECTURE, None))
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
        with atomically(self.dropped) as partial, partial.open("wb") as every:
            for path in drops:
                with path.open("rb") as own:
                    shutil.copyfileobj(own, every)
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
        return read_stored(self.origin, Origin, FORMAT_VERSION)

    def read_settings(self) -> Settings:
        return check(read_yaml(self.config))

    def write_settings(self, settings: Settings) -> None:
        write_checked(self.config, to_yaml(settings).encode())

    def read_results(self) -> Results | None:
        exists = self.results.exists()
        return read_stored(self.results, Results, FORMAT_VERSION, default=1) if exists else None

    def write_results(self, results: Results) -> None:
        write_checked(self.results, _as_stored(results))

    def retire_results(self) -> None:
        if results := self.read_results():
            self._remove_card()
            self.results.replace(self.path / f"results-step-{results.steps}.json")

    def write_card(self, lines: list[str]) -> None:
        self._remove_card()
        write_lines(self.card, lines)
        if (copy := self.model / CARD).exists():
            log.warning(f"{copy} is your own, so it stays as it is. The new card is {self.card}.")
        else:
            write_lines(copy, lines)

    def remove_paths_from_card(self) -> None:
        for path in (self.card, self.model / CARD):
            if path.exists() and (card := without_paths(path.read_bytes())) != path.read_bytes():
                write_bytes(path, card)

    def _remove_card(self) -> None:
        """The model's copy stays if the user has edited it."""
        copy = self.model / CARD
        if self.card.exists() and copy.exists() and copy.read_bytes() == self.card.read_bytes():
            copy.unlink()
        self.card.unlink(missing_ok=True)

    def read_parent_test(self) -> ParentTest | None:
        exists = self.parent_test.exists()
        return read_stored(self.parent_test, ParentTest, FORMAT_VERSION) if exists else None

    def read_synthetic(self) -> list[SyntheticPart]:
        verify(self.synthetic)
        paths = sorted(self.synthetic.glob("part-*.json"))
        return [read_stored(path, SyntheticPart, FORMAT_VERSION) for path in paths]

    def write_synthetic(self, number: int, part: SyntheticPart) -> None:
        self.synthetic.mkdir(exist_ok=True)
        write_checked(self.synthetic / f"part-{number:05d}.json", _as_stored(part))

    def read_memory_limits(self) -> dict[str, int]:
        exists = self.memory.exists()
        return read_stored(self.memory, MemoryLimits, FORMAT_VERSION).piece_tokens if exists else {}

    def write_memory_limits(self, tokens: dict[str, int]) -> None:
        write_bytes(self.memory, _as_stored(MemoryLimits(piece_tokens=tokens)))

    def read_metrics(self) -> list[dict[str, float]]:
        """The rows of metrics.jsonl, without a last one that a kill left unfinished."""
        rows = []
        for line in self.metrics.read_bytes().splitlines() if self.metrics.exists() else []:
            with suppress(ValueError):
                rows.append(json.loads(line))
        return rows


def _as_stored(content: BaseModel) -> bytes:
    return as_json({"format_version": FORMAT_VERSION} | content.model_dump(exclude_none=True))
