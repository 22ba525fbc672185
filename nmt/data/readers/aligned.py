"""Two texts, in which each line translates the same line of the other."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from nmt.data.pairs import Pair
from nmt.errors import UserError
from nmt.tokenizer import normalise


def line_pairs(
    sources: Iterable[str], targets: Iterable[str], source_name: str, target_name: str
) -> Iterator[Pair]:
    """Blank lines at the very end count for nothing, so blank pairs wait for a later one."""
    source_count = target_count = yielded = 0
    for number, (source, target) in enumerate(zip_longest(sources, targets, fillvalue=""), 1):
        if not _is_blank(source):
            source_count = number
        if not _is_blank(target):
            target_count = number
        if number in (source_count, target_count):
            for _ in range(number - 1 - yielded):
                yield "", ""
            yield source, target
            yielded = number
    if source_count != target_count:
        raise UserError(
            f"the two sides differ in length: {source_name} has {source_count} lines, and "
            f"{target_name} has {target_count}, not counting blank ones at the end. Each line must "
            "translate the same line of the other file."
        )


def _is_blank(line: str) -> bool:
    return not line[:1].isalnum() and not normalise(line)
