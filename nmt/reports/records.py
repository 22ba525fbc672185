"""What a run left in its directory, read for a report. The run may still be training."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from nmt.config.problems import describe_problem
from nmt.config.values import Values, values_of
from nmt.errors import UserError
from nmt.languages import base_language
from nmt.model_config import WEIGHTS
from nmt.run_dir import RunDir
from nmt.text_file import TextFile


class TestSet(NamedTuple):
    sources: tuple[str, ...]
    references: tuple[str, ...]
    target_lang: str


class ValidScores(BaseModel):
    bleu: float
    perplexity: float


class Results(BaseModel):
    steps: int
    target_tokens: int
    seconds: float
    train_seconds: float
    valid: ValidScores


@dataclass(frozen=True)
class RunRecord:
    name: str
    settings: Values
    metrics: list[dict[str, float]]
    parameters: int | None
    valid_set: tuple[str, ...]  # equal for runs that are validated alike
    # These three come when the run has finished.
    results: Results | None = None
    test_set: TestSet | None = None
    hypotheses: Sequence[str] = ()


def read_runs(paths: Sequence[Path]) -> list[RunRecord]:
    """Each is named by its path, less the folders that all share."""
    places = list(dict.fromkeys(os.path.abspath(path) for path in paths))  # noqa: PTH100
    shared = os.path.commonpath([Path(place).parent for place in places])
    as_typed = {os.path.abspath(path): path for path in paths}  # noqa: PTH100
    return [_read_run(RunDir(as_typed[each]), os.path.relpath(each, shared)) for each in places]


def _read_run(run: RunDir, name: str) -> RunRecord:
    if not run.is_started:
        holds_runs = any(run.path.glob(f"*/{run.origin.name}"))
        hint = f" For the runs inside it: {run.path / '*'}" if holds_runs else ""
        raise UserError(f"{run.path} is not a run directory.{hint}")
    settings = run.read_settings()
    data, fingerprints = settings.data, run.read_origin()["corpus"]
    valid_text = fingerprints["valid" if data.valid else "train"]  # or it is held out from there
    valid_set = data.source_lang, data.target_lang, valid_text
    parameters = _count_parameters(run.model / WEIGHTS)
    so_far = name, values_of(settings), run.read_metrics(), parameters, valid_set
    if (results := run.read_results()) is None:
        return RunRecord(*so_far)
    sources, references, hypotheses = (tuple(TextFile(path)) for path in run.test_files)
    if not len(sources) == len(references) == len(hypotheses) > 0:
        raise UserError(
            f"in {run.path}, test.src, test.ref and test.hyp have {len(sources)}, "
            f"{len(references)} and {len(hypotheses)} lines. They should match."
        )
    test_set = TestSet(sources, references, base_language(settings.data.target_lang))
    try:
        return RunRecord(*so_far, Results.model_validate(results), test_set, hypotheses)
    except ValidationError as error:
        problem = describe_problem(error.errors()[0])
        raise UserError(f"{run.results} is damaged: {problem}") from None


def _count_parameters(path: Path) -> int | None:
    if not path.exists():
        return None
    try:
        with safe_open(path, "numpy") as weights:
            names = weights.keys()
            return sum(math.prod(weights.get_slice(name).get_shape()) for name in names)
    except SafetensorError as error:
        raise UserError(f"{path} is damaged: {error}") from None
