"""A TensorBoard event file, written as the run goes.

Torch's `SummaryWriter` writes in a thread, where a full disk ends in a traceback without a path.
"""

import io
import time
from pathlib import Path
from typing import Any

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

from nmt.files import writing_to


class Board:
    def __init__(self, folder: Path, first_step: int) -> None:
        """TensorBoard hides what earlier files hold from `first_step` on."""
        folder.mkdir(exist_ok=True)
        self._path = folder / f"events.out.tfevents.{time.time():.6f}.nmt"
        self._write(
            {"step": first_step, "file_version": "brain.Event:2"},
            {"step": first_step, "session_log": SessionLog(status=SessionLog.START)},
        )

    def add_scalars(self, step: int, values: dict[str, float]) -> None:
        self._write(*({"step": step, "summary": summary.scalar(*each)} for each in values.items()))

    def add_text(self, step: int, tag: str, markdown: str) -> None:
        self._write({"step": step, "summary": summary.text(tag, markdown)})

    def add_picture(self, step: int, tag: str, png: bytes) -> None:
        width, height = Image.open(io.BytesIO(png)).size
        image = Summary.Image(width=width, height=height, encoded_image_string=png)
        self._write({"step": step, "summary": Summary(value=[{"tag": tag, "image": image}])})

    def _write(self, *events: dict[str, Any]) -> None:
        with writing_to(self._path), self._path.open("ab") as file:
            for fields in events:
                RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
