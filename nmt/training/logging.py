"""What a run reports as it goes: `metrics.jsonl` and TensorBoard."""

import io
import json
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

from nmt.config.request import Values
from nmt.corpus.pairs import Pair
from nmt.store.run_dir import RunDir
from nmt.system.files import write_bytes, write_lines, writing_to
from nmt.text.tokenizer import normalise
from nmt.training.update import UpdateResult
from nmt.translation.attention import Inspection

Row = dict[str, float]
DrawAlignment = Callable[[Inspection], bytes]  # gives a PNG

_SAMPLES = 5


class RecentUpdates:
    """The updates since the last row of metrics."""

    def __init__(self) -> None:
        self.results: list[UpdateResult] = []
        self.skipped = 0
        self.seconds = 0.0
        self.tokens = 0  # includes an update whose result is still pending

    def add(self, results: Sequence[UpdateResult], tokens: int, seconds: float) -> None:
        self.results += [result for result in results if not result.was_skipped]
        self.skipped += sum(result.was_skipped for result in results)
        self.tokens += tokens
        self.seconds += seconds

    def summary(self) -> Row:
        row: Row = {"skipped_updates": self.skipped} if self.skipped else {}
        if tokens := sum(result.tokens for result in self.results):
            row |= {
                "loss": sum(result.loss for result in self.results) / tokens,
                "cross_entropy": sum(result.cross_entropy for result in self.results) / tokens,
                "gradient_norm": max(result.gradient_norm for result in self.results),
                "tokens_per_second": self.tokens / max(self.seconds, 1e-9),
            }
            if math.isnan(row["cross_entropy"]):  # a plug-in's objective does not tell it
                del row["cross_entropy"]
        return row


class MetricsLog:
    """Writes events itself, since in `SummaryWriter`'s thread a full disk would name no file."""

    def __init__(self, run: RunDir, draw_alignment: DrawAlignment, *, is_silent: bool) -> None:
        self._run = run
        self._draw_alignment = draw_alignment
        self._is_silent = is_silent
        self._events = run.tensorboard / f"events.out.tfevents.{time.time():.6f}.nmt"

    def start(self, first_step: int) -> None:
        """Forget the steps from `first_step` on, which a resumed run is about to repeat."""
        if self._is_silent:
            return
        kept = [row for row in self._run.read_metrics() if row["step"] < first_step]
        write_lines(self._run.metrics, map(json.dumps, kept))
        self._run.tensorboard.mkdir(exist_ok=True)
        self._write_event(first_step, file_version="brain.Event:2")
        self._write_event(first_step, session_log=SessionLog(status=SessionLog.START))

    def write(self, step: int, row: Row) -> None:
        if self._is_silent:
            return
        with writing_to(self._run.metrics), self._run.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"step": step, **row}) + "\n")
        for name, value in row.items():
            tag = name.replace("_", "/", 1) if name.startswith("valid_") else f"train/{name}"
            self._write_event(step, summary=summary.scalar(tag, value))

    def write_samples(self, step: int, pairs: Sequence[Pair], translations: Sequence[str]) -> None:
        # The indent makes a Markdown code block, which shows any text as it is.
        blocks = [
            f"    source:      {normalise(source)}\n"
            f"    reference:   {normalise(reference)}\n"
            f"    translation: {output}"
            for (source, reference), output in zip(pairs[:_SAMPLES], translations, strict=False)
        ]
        self._write_event(step, summary=summary.text("valid/samples", "\n\n".join(blocks)))

    def write_alignment(self, step: int, inspection: Inspection | None) -> None:
        if inspection and inspection.heads:
            png = self._draw_alignment(inspection)
            width, height = Image.open(io.BytesIO(png)).size
            image = Summary.Image(width=width, height=height, encoded_image_string=png)
            value = {"tag": "valid/alignment", "image": image}
            self._write_event(step, summary=Summary(value=[value]))

    def _write_event(self, step: int, **fields: Any) -> None:
        if not self._is_silent:
            event = Event(wall_time=time.time(), step=step, **fields)
            with writing_to(self._events), self._events.open("ab") as file:
                RecordWriter(file).write(event.SerializeToString())


def write_hyperparameters(run: RunDir, settings: Values, scores: Row, step: int) -> None:
    """Their file replaces an earlier one, since TensorBoard keeps the first that it reads."""
    values = {
        key: value if isinstance(value, bool | int | float) else _as_text(value)
        for key, value in settings.items()
    }
    summaries = [hparams_pb(values), *(summary.scalar(tag, score) for tag, score in scores.items())]
    content = io.BytesIO()
    for each in summaries:
        event = Event(wall_time=time.time(), step=step, summary=each)
        RecordWriter(content).write(event.SerializeToString())
    run.tensorboard.mkdir(exist_ok=True)
    for earlier in run.tensorboard.glob("events.out.tfevents.*.scores"):
        earlier.unlink()
    write_bytes(
        run.tensorboard / f"events.out.tfevents.{time.time():.6f}.scores", content.getvalue()
    )


def _as_text(value: object) -> str:
    """A path that is not UTF-8 holds lone surrogates."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()
