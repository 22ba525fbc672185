"""A text with `format=html` is translated as a small document."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from nmt.documents.html import HtmlFragment
from nmt.server import Refusal
from nmt.system.errors import UserError
from nmt.translation.documents import DocumentJob
from nmt.translation.pipeline import Pipeline
from nmt.translation.result import NBest, Translation, flagged, joined

LONE_SIGN = r"(?<!\S)[<>&](?!\S)"  # it was an entity, and is protected as one


def translate_html(pipeline: Pipeline, texts: Sequence[str]) -> list[NBest]:
    lines = list(dict.fromkeys(line for text in texts for line in _job(pipeline, text).lines))
    by_line = dict(zip(lines, pipeline.translate(lines), strict=True))
    return [_n_best(pipeline, text, by_line) for text in texts]


def _job(pipeline: Pipeline, text: str) -> DocumentJob:
    source_lang, target_lang = pipeline.direction
    try:
        return DocumentJob(HtmlFragment(text, target_lang), source_lang)
    except UserError as error:
        raise Refusal(str(error)) from None


def _n_best(pipeline: Pipeline, text: str, by_line: Mapping[str, NBest]) -> NBest:
    """The n-th alternative has each line's n-th translation, or its last one."""
    by_text: dict[str, Translation] = {}
    for rank in range(pipeline.task.options.n_best):
        job = _job(pipeline, text)
        chosen = {line: by_line[line][min(rank, len(by_line[line]) - 1)] for line in job.lines}
        written = job.finish(chosen).decode()
        (whole,) = joined([[translation] for translation in chosen.values()], "".join, 1, False)
        flags = [flag for line in job.flagged.worst_first() for flag in line.translation.flags]
        by_text.setdefault(written, flagged(replace(whole, text=written), flags))
    return list(by_text.values())
