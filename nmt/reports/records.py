"""What a report knows of a run, read from its directory."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open

from nmt.config.options import Options
from nmt.config.request import Values, values_of
from nmt.config.settings import Direction, Settings
from nmt.corpus.directions import name_of
from nmt.store.model_config import CONFIG, WEIGHTS, ModelConfig
from nmt.store.results import Results, TestScores
from nmt.store.run_dir import RunDir, WordCounts
from nmt.store.scores import ModelScores, Search, stored_limits
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.text.languages import base_language


class TestSet(NamedTuple):
    sources: tuple[str, ...]  # empty lines if they are not known
    references: tuple[str, ...]
    target_lang: str


@dataclass(frozen=True)
class RunRecord:
    """What a run has left, which may still be training. An output file has only its test."""

    name: str
    settings: Values = field(default_factory=dict)
    metrics: list[dict[str, float]] = field(default_factory=list)
    parameters: int | None = None
    valid_set: tuple[str, ...] = ()  # equal for runs with the same validation set
    corpus: dict[str, str] = field(default_factory=dict)  # the fingerprints of its text
    # Only a finished run has the rest. A multilingual one has a record for each direction.
    results: Results | None = None
    test_set: TestSet | None = None
    hypotheses: Sequence[str] = ()
    direction: Direction = ("", "")
    scores: ModelScores | None = None  # of that direction, as they were stored
    sizes: Mapping[str, int] = field(default_factory=dict)  # of the named sets in `test_set`
    folder: RunDir | None = None

    @property
    def is_run(self) -> bool:
        return bool(self.settings)

    @property
    def test(self) -> TestScores | None:
        return self.results.test if self.results else None

    @cached_property
    def word_counts(self) -> WordCounts | None:
        """They are large, and only the page and the JSON need them."""
        return self.folder.read_record("word-counts", WordCounts) if self.folder else None

    @property
    def target_words(self) -> Mapping[str, int] | None:
        return (
            self.word_counts.by_direction.get(name_of(self.direction)) if self.word_counts else None
        )


def short_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Each different path, named without the folders that all of them share."""
    as_typed = {os.path.abspath(path): path for path in paths}  # noqa: PTH100
    shared = os.path.commonpath([Path(place).parent for place in as_typed])
    return {path: os.path.relpath(place, shared) for place, path in as_typed.items()}


def read_runs(paths: Sequence[Path], names: Mapping[Path, str] | None = None) -> list[RunRecord]:
    names = names or short_names(paths)
    runs = (_read_run(RunDir(path), name) for path, name in names.items() if path in paths)
    return [record for records in runs for record in records]


def _read_run(run: RunDir, name: str) -> list[RunRecord]:
    if not run.is_started:
        holds_runs = any(run.path.glob(f"*/{run.origin.name}"))
        hint = f" For the runs inside it: {run.path / '*'}" if holds_runs else ""
        raise UserError(f"{run.path} is not a run directory.{hint}")
    run.verify()
    settings = run.read_settings()
    data = settings.data
    origin = run.read_origin()
    fingerprints = origin.corpus
    held_out_from = f"{fingerprints['train']} {origin.inherited}"
    valid_text = fingerprints["valid"] if data.valid else held_out_from
    valid_set = *data.sources, "to", *data.targets, valid_text, str(settings.train.valid_lowercase)
    parameters = _count_parameters(run.model / WEIGHTS)
    so_far = name, values_of(settings), run.read_metrics(), parameters, valid_set, fingerprints
    results = run.read_results()
    if not (results and results.test):
        return [RunRecord(*so_far)]
    config = ModelConfig.read(run.model / CONFIG) if (run.model / CONFIG).exists() else None
    by_direction = results.test.directions
    records = []
    for direction in config.all_directions if config else data.directions:
        if scores := by_direction.get(name_of(direction)) if by_direction else results.test:
            _add_search(scores, run, settings, direction)
            sizes = {name: part.pairs for name, part in (scores.sets or {}).items()}
            test = _read_test(run, direction, results.test)
            records.append(RunRecord(*so_far, results, *test, direction, scores, sizes, run))
    return records


def _add_search(scores: ModelScores, run: RunDir, settings: Settings, direction: Direction) -> None:
    """Results that do not name their search get it from the run's settings and its model."""
    if scores.search is None and run.model.is_dir():
        options = Options(protect=not settings.score.follows_a_paper)
        options = options.over(settings.search, stored_limits(run.model, direction))
        scores.search = Search.of(options, settings.search.engine, settings.precision)


def _read_test(
    run: RunDir, direction: Direction, test: TestScores
) -> tuple[TestSet, Sequence[str]]:
    files = run.test_files(name_of(direction) if test.directions else None)
    sources, references, hypotheses = (tuple(TextFile(path)) for path in files)
    if not len(sources) == len(references) == len(hypotheses) > 0:
        raise UserError(
            f"in {run.path}, test.src, test.ref and test.hyp have {len(sources)}, "
            f"{len(references)} and {len(hypotheses)} lines. They should match."
        )
    return TestSet(sources, references, base_language(direction[1])), hypotheses


def _count_parameters(path: Path) -> int | None:
    if not path.exists():
        return None
    try:
        with safe_open(path, "numpy") as weights:
            names = weights.keys()
            return sum(math.prod(weights.get_slice(name).get_shape()) for name in names)
    except SafetensorError as error:
        raise UserError(f"{path} is damaged: {error}") from None
