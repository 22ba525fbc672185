"""Reading each corpus of a split, and noting what it gave."""

from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import BaseModel

from nmt.config.settings import DataSettings
from nmt.data.corpus import Corpus
from nmt.data.dropped import Dropped
from nmt.data.pairs import Pair

_SAMPLE_PAIRS, _SAMPLE_CHARACTERS = 500, 300


class Skipped(BaseModel):
    first_place: str
    count: int = 0


class Reading(BaseModel):
    """It holds no file name, since the cache finds a corpus by its content."""

    pairs: int = 0
    skipped: dict[str, Skipped] = {}  # by reason
    sample: list[Pair] = []


def read_split(
    split: str,
    corpora: Sequence[Corpus],
    settings: DataSettings,
    dropped: Dropped,
    readings: list[Reading],
) -> Iterator[Pair]:
    """Yield the pairs, and add each corpus's reading to `readings`."""

    def skip(
        reading: Reading, corpus: Corpus, reason: str, place: str, cells: Sequence[str]
    ) -> None:
        reading.skipped.setdefault(reason, Skipped(first_place=place)).count += 1
        dropped.write(reason=reason, split=split, file=str(corpus), place=place, cells=cells)

    for corpus in corpora:
        reading, count = Reading(), 0
        readings.append(reading)
        for count, pair in enumerate(corpus.pairs(settings, partial(skip, reading, corpus)), 1):
            if count <= _SAMPLE_PAIRS:
                reading.sample.append((pair[0][:_SAMPLE_CHARACTERS], pair[1][:_SAMPLE_CHARACTERS]))
            yield pair
        reading.pairs = count
