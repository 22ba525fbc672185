"""What a reader gives: sentence pairs, and word of whatever it had to skip."""

from collections.abc import Callable, Sequence

Pair = tuple[str, str]
Skip = Callable[[str, str, Sequence[str]], None]  # takes the reason, the place and the cells

PAIRS_AT_ONCE = 10_000  # what a worker process gets at a time
# The reason for a title, a repeated header or another sheet. No pair is lost with those.
NOT_IN_TABLE = "not part of the table"
