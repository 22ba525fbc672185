"""Translating many sentences in parts, so that the engine searches while Python checks text."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from nmt.system.workers import usable_cores
from nmt.text.segments import Segment
from nmt.translation.result import NBest, Translate
from nmt.translation.task import Task

# A few batches for each core. A stop signal waits for the parts that have begun.
_PART_CHARACTERS_PER_CORE = 12_000


def run_in_threads(sentences: Sequence[Segment], task: Task, proceed: Translate) -> list[NBest]:
    threads = task.model.engine.parallel_searches(task.options)
    parts = list(_parts(sentences)) if threads > 1 else []
    if len(parts) <= 1:
        return proceed(sentences)
    pool = ThreadPoolExecutor(threads)
    try:
        results = pool.map(proceed, ([sentences[n] for n in part] for part in parts))
        by_place = dict(zip(chain(*parts), chain(*results), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)
    return [by_place[n] for n in range(len(sentences))]


def _parts(sentences: Sequence[Segment]) -> Iterator[list[int]]:
    """The places of sentences of similar length, which batch well."""
    part = list[int]()
    characters = 0
    room = _PART_CHARACTERS_PER_CORE * usable_cores()
    for place in sorted(range(len(sentences)), key=lambda n: -len(sentences[n].text)):
        if characters >= room:
            yield part
            part = []
            characters = 0
        part.append(place)
        characters += len(sentences[place].text)
    yield part
