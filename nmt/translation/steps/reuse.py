"""Translating only what the memory lacks."""

from collections.abc import Sequence

from nmt.text.segments import Segment
from nmt.translation.result import NBest, Translate
from nmt.translation.task import Task


def reuse_memory(segments: Sequence[Segment], task: Task, proceed: Translate) -> list[NBest]:
    if not task.memory:
        return proceed(segments)
    matches = [task.memory.get(segment.text) for segment in segments]
    lacking = [segment for segment, match in zip(segments, matches, strict=True) if not match]
    translated = iter(proceed(lacking))
    return [[match] if match else next(translated) for match in matches]
