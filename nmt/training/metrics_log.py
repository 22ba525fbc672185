"""A run's curves, in `metrics.jsonl` and in TensorBoard."""

import json
from collections.abc import Sequence

from nmt.data.pairs import Pair
from nmt.files import write_lines, writing_to
from nmt.inspection import Inspection
from nmt.run_dir import RunDir
from nmt.tokenizer import normalise
from nmt.training.board import Board
from nmt.training.update import UpdateResult

Row = dict[str, float]

_SAMPLES = 5


class Window:
    """The updates since the last row of metrics."""

    def __init__(self) -> None:
        self.results: list[UpdateResult] = []
        self.skipped = 0
        self.seconds = 0.0
        self.tokens = 0  # of all updates, including one whose result is still on its way

    def add(self, results: Sequence[UpdateResult], tokens: int, seconds: float) -> None:
        self.results += [each for each in results if not each.was_skipped]
        self.skipped += sum(each.was_skipped for each in results)
        self.tokens += tokens
        self.seconds += seconds

    def summary(self) -> Row:
        row: Row = {"skipped_updates": self.skipped} if self.skipped else {}
        if tokens := sum(each.tokens for each in self.results):
            row |= {
                "loss": sum(each.loss for each in self.results) / tokens,
                "cross_entropy": sum(each.cross_entropy for each in self.results) / tokens,
                "gradient_norm": max(each.gradient_norm for each in self.results),
                "tokens_per_second": self.tokens / max(self.seconds, 1e-9),
            }
        return row


class MetricsLog:
    def __init__(self, run: RunDir, *, is_silent: bool) -> None:
        self._run = run
        self._is_silent = is_silent
        self._board: Board | None = None

    def start(self, first_step: int) -> None:
        """Forgets the steps from `first_step` on, which a resumed run is about to repeat."""
        if self._is_silent:
            return
        kept = [row for row in self._run.read_metrics() if row["step"] < first_step]
        write_lines(self._run.metrics, map(json.dumps, kept))
        self._board = Board(self._run.tensorboard, first_step)

    def write(self, step: int, row: Row) -> None:
        if self._board is None:
            return
        with writing_to(self._run.metrics), self._run.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"step": step, **row}) + "\n")
        self._board.add_scalars(step, {_tag_of(name): value for name, value in row.items()})

    def write_samples(self, step: int, pairs: Sequence[Pair], translations: Sequence[str]) -> None:
        if self._board is None:
            return
        # Indented, they are a Markdown code block, which shows any text as typed.
        blocks = [
            f"    source:      {normalise(source)}\n"
            f"    reference:   {normalise(reference)}\n"
            f"    translation: {translation}"
            for (source, reference), translation in zip(
                pairs[:_SAMPLES], translations, strict=False
            )
        ]
        self._board.add_text(step, "valid/samples", "\n\n".join(blocks))

    def write_alignment(self, step: int, inspection: Inspection | None) -> None:
        if self._board and inspection and inspection.heads:
            from nmt.plots.heat_maps import alignment_picture  # slow to import

            self._board.add_picture(step, "valid/alignment", alignment_picture(inspection))


def _tag_of(name: str) -> str:
    return name.replace("_", "/", 1) if name.startswith("valid_") else f"train/{name}"
