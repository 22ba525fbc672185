"""Text in the target language alone, which back-translation turns into synthetic pairs."""

import hashlib
from collections import Counter
from collections.abc import Container, Sequence
from heapq import heappush, heappushpop

from nmt.config.settings import Direction
from nmt.data.cleaning import group_of
from nmt.data.readers import SEGMENT_ENDINGS, format_of, read_lines
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.text.identification import doubt, is_identifiable
from nmt.text.tokenizer import normalise

HELD_OUT = "equal a validation or test sentence"
_IDENTIFIED_LINES = 50


def sample_lines(
    files: Sequence[TextFile], excluded: Container[int], most: int
) -> tuple[list[str], Counter[str]]:
    """At most this many different lines, in a fixed random order, and counts of what was read.

    Lines in the `excluded` groups are left out. The others are ranked by a hash.
    """
    heap, taken, counts = list[tuple[bytes, str]](), set[str](), Counter[str]()
    for file in files:
        if format_of(file) not in ("", *SEGMENT_ENDINGS):
            raise UserError(
                f"data.monolingual: {file} is named like a file with two languages. Give plain "
                "text, with one sentence on each line."
            )
        for line in filter(None, map(normalise, read_lines(file))):
            counts["read"] += 1
            if group_of(line) in excluded:
                counts[HELD_OUT] += 1
            elif line not in taken:
                taken.add(line)
                entry = hashlib.blake2b(line.encode(), digest_size=8).digest(), line
                if len(heap) < most:
                    heappush(heap, entry)
                else:
                    taken.remove(heappushpop(heap, entry)[1])
    return [line for _, line in sorted(heap)], counts


def warn_if_source_language(lines: Sequence[str], direction: Direction) -> None:
    sample = lines[:_IDENTIFIED_LINES]
    source, target = (
        sum(is_identifiable(language) and doubt(line, language) == 0 for line in sample)
        for language in direction
    )
    if source > len(sample) / 2 > 2 * target:
        log.warning(
            f"data.monolingual looks like {direction[0]}, but it should be in the target "
            f"language, {direction[1]}."
        )
