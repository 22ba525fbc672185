"""Warning at once of a line that lacks a term or a protected span."""

from collections.abc import Sequence

from nmt.system.console import log
from nmt.text.segments import Segment
from nmt.translation.result import NBest, Translate
from nmt.translation.task import Task


def warn_of_missing(lines: Sequence[Segment], task: Task, proceed: Translate) -> list[NBest]:
    results = proceed(lines)
    for line, n_best in zip(lines, results, strict=True):
        missing = dict.fromkeys(text for translation in n_best for text in translation.missing)
        if missing:
            log.warning(f"Line {line.line:,}: the translation lacks {', '.join(missing)}")
    return results
