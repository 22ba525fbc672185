"""Reading a glossary, a memory or a test set, with warnings for the rows that give no pair."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from nmt.corpus.pairs import NOT_IN_TABLE, CorpusWarning, Notice, Pair, Skip
from nmt.system.console import log
from nmt.system.text_file import TextFile


def read_with_warnings(file: TextFile, read: Callable[[Skip], Iterable[Pair]]) -> list[Pair]:
    with file.reading():
        return with_warnings(str(file), read)


def with_warnings(file: str, read: Callable[[Skip], Iterable[Pair]]) -> list[Pair]:
    skipped_places = defaultdict[str, list[str]](list)
    notes: dict[str, None] = {}

    def skip(reason: str, place: str, cells: Sequence[str]) -> None:
        is_a_title = reason == NOT_IN_TABLE and sum(bool(cell.strip()) for cell in cells) < 2
        if isinstance(reason, Notice):
            notes[reason] = None
        elif not is_a_title:
            skipped_places[reason].append(place)

    pairs = list(read(skip))
    for note in notes:
        if isinstance(note, CorpusWarning):
            log.warning(f"{file}: {note}")
        elif type(note) is Notice:
            log.info(f"{file}: {note}.")
    for reason, places in skipped_places.items():
        log.warning(f"Skipped {len(places):,} in {file}, the first at {places[0]}: {reason}.")
    return pairs
