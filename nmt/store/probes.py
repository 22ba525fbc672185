"""`probes.json`: a model's scores for a few synthetic pairs.

They show whether an engine, or today's code, computes the model that was trained.
"""

import random
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from nmt.corpus.pairs import IdPair
from nmt.store.model_config import PROBES
from nmt.store.typed_json import read_stored
from nmt.system.checksums import write_checked
from nmt.system.console import log
from nmt.text.tokenizer import RESERVED_PIECES

FORMAT_VERSION = 1
_LENGTHS = [(2, 4), (11, 8), (48, 40)]  # of the source and the target
_TOLERANCE = 2e-3  # nats; rounding in fp32 stays far below this


def probe_pairs(vocab_size: int) -> list[IdPair]:
    draw = random.Random(0).random  # only this method gives the same numbers in every Python
    first = min(RESERVED_PIECES, vocab_size - 1)

    def sentence(length: int) -> list[int]:
        return [first + int(draw() * (vocab_size - first)) for _ in range(length)]

    return [(sentence(source), sentence(target)) for source, target in _LENGTHS]


class Probes(BaseModel):
    format_version: int = FORMAT_VERSION
    log_probs: list[float]  # of each target token of `probe_pairs`

    @classmethod
    def of(cls, by_pair: Iterable[Iterable[float]]) -> Self:
        return cls(log_probs=list(chain.from_iterable(by_pair)))

    def agree_with(self, other: "Probes") -> bool:
        pairs = zip(self.log_probs, other.log_probs, strict=False)
        return all(abs(a - b) <= _TOLERANCE * max(1, abs(a) / 10) for a, b in pairs)

    def warn_unless_equal(self, today: "Probes", folder: Path) -> None:
        if not self.agree_with(today):
            log.warning(
                f"The model in {folder} gives other scores than when it was trained. A plug-in or "
                "the model's code has changed since, and the changed code is used."
            )

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        path = folder / PROBES
        return read_stored(path, cls, FORMAT_VERSION) if path.exists() else None

    def write(self, folder: Path) -> None:
        write_checked(folder / PROBES, self.model_dump_json().encode())
