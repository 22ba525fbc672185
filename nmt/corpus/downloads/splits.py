"""A download in the cache: one file for each split and language.

Only LF ends a line, and none is inside a sentence, so the CRs in WMT's rows misalign nothing.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmt.config.settings import DataSettings
from nmt.corpus.pairs import PAIRS_AT_ONCE, Languages, Notice, Pair, Skip
from nmt.system.checksums import CHECKSUMS
from nmt.system.files import read_json, write_json
from nmt.system.workers import chunked

SKIPPED = ".skipped"
# Holds the source's code, if the columns' order may have decided which language each one is.
DIRECTION = "direction"


@dataclass(frozen=True)
class DownloadedCorpus:
    name: str
    languages: Languages
    paths: list[Path]  # the source's, and the target's
    checksums: list[str]
    skipped: Path  # what its reader reported, if anything
    is_memory = False

    def __str__(self) -> str:
        return self.name

    def digests(self) -> list[str]:
        return self.checksums

    def pairs(self, skip: Skip) -> Iterator[Pair]:
        for reason, place, cells in read_json(self.skipped) if self.skipped.exists() else ():
            skip(reason if place else Notice(reason), place, cells)
        sources, targets = (path.open(encoding="utf-8", newline="\n") for path in self.paths)
        with sources, targets:
            for source, target in zip(sources, targets, strict=True):
                yield source[:-1], target[:-1]


def write_split(folder: Path, split: str, languages: Sequence[str], pairs: Iterable[Pair]) -> None:
    """Write one split, with a checksum for each language. A split without pairs is left out."""
    checksums = defaultdict[str, Any](hashlib.sha256)
    for chunk in chunked(pairs, PAIRS_AT_ONCE):
        for language, side in zip(languages, zip(*chunk, strict=True), strict=True):
            content = "".join(text.replace("\n", " ") + "\n" for text in side).encode()
            checksums[language].update(content)
            with (folder / f"{split}.{language}").open("ab") as file:
                file.write(content)
    if checksums:
        write_json(folder / f"{split}.json", {key: checksums[key].hexdigest() for key in languages})


def open_splits(folder: Path, settings: DataSettings) -> dict[str, DownloadedCorpus]:
    languages = Languages.of(settings)
    return {
        path.stem: DownloadedCorpus(
            f"the {path.stem} split of {settings.hub or settings.archive}",
            languages,
            [folder / f"{path.stem}.{language}" for language in languages.both],
            [read_json(path)[language] for language in languages.both],
            path.with_suffix(SKIPPED),
        )
        for path in folder.glob("*.json")
        if path.name != CHECKSUMS
    }
