"""The file that lists all that is not trained on or scored, with the reason.

It is JSON Lines, which keeps any text as it is. In a table, a cell could turn into a formula.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from nmt.data.pairs import Pair

DROPPED_FILE = "dropped.jsonl"


class Dropped:
    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self.counts = Counter[str]()  # of training pairs, by reason

    def add_pairs(self, reason: str, pairs: Iterable[Pair]) -> None:
        for source, target in pairs:
            self.counts[reason] += 1
            self.write(reason=reason, source=source, target=target)

    def write(self, **fields: object) -> None:
        self._file.write(json.dumps(fields, ensure_ascii=False) + "\n")


@contextmanager
def listing_dropped(folder: Path) -> Iterator[Dropped]:
    path = folder / DROPPED_FILE
    with path.open("a", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        yield Dropped(file)
