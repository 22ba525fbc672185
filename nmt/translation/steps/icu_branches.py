"""Translating the branches of ICU messages. To the patterns, such a message is one placeholder."""

from collections.abc import Sequence
from itertools import islice, repeat

from nmt.config.options import Options
from nmt.text.icu import Message, has_choices, has_quotes
from nmt.text.segments import Segment
from nmt.translation.result import Flag, NBest, Translate, Translation, flagged, joined
from nmt.translation.task import Task

_MALFORMED = Flag("untranslated", "It is a malformed ICU message, so it is copied.")


def split_icu_branches(lines: Sequence[Segment], task: Task, proceed: Translate) -> list[NBest]:
    """Each branch of a message is translated as a line of its own, without its quoting."""
    options = task.options
    if not options.protect:
        return proceed(lines)
    messages = [_parsed(line.text) for line in lines]
    by_line = list[list[Segment]]()
    for line, message in zip(lines, messages, strict=True):
        if message:
            branches = [part.line for part in message.messages()]
            by_line.append(task.checker.protection.segments(branches, options, repeat(line.line)))
        else:
            by_line.append([] if has_choices(line.text) else [line])
    translations = iter(proceed([segment for segments in by_line for segment in segments]))
    results = list[NBest]()
    for line, message, segments in zip(lines, messages, by_line, strict=True):
        parts = list(islice(translations, len(segments)))
        if message:
            results.append(_joined(message, parts, task.model.config.target_lang, options))
        else:
            results.append(
                parts[0] if parts else [Translation(line.text, 0, 0, 0, (), [_MALFORMED])]
            )
    return results


def _parsed(text: str) -> Message | None:
    try:
        return Message(text) if has_choices(text) or has_quotes(text) else None
    except ValueError:
        return None


def _joined(message: Message, parts: list[NBest], language: str, options: Options) -> NBest:
    def join(texts: list[str]) -> str:
        return message.written(iter(texts), language)

    flags = [Flag("unsure", doubt) for doubt in message.doubts(language)]
    wholes = joined(parts, join, options.n_best, options.sample)
    return [flagged(whole, flags) for whole in wholes]
