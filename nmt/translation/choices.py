"""Translating the branches of ICU messages. To the patterns, such a message is one placeholder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from nmt.config.options import Options
from nmt.text.icu import Message, has_choices, has_quotes
from nmt.text.segments import Segment
from nmt.translation.markup.protection import Protection
from nmt.translation.result import Flag, NBest, Translate, Translation, flagged, joined

_MALFORMED = Flag("untranslated", "It is a malformed ICU message, so it is copied.")


def with_choices(translate: Translate, protection: Protection, options: Options) -> Translate:
    """Each branch of a message is translated as a line of its own, without its quoting."""
    return partial(_translate, translate, protection, options)


def _translate(
    translate: Translate, protection: Protection, options: Options, lines: Sequence[Segment]
) -> list[NBest]:
    if not options.protect:
        return translate(lines)
    messages = [_parsed(line.text) for line in lines]
    by_line = list[list[Segment]]()
    for line, message in zip(lines, messages, strict=True):
        if message:
            segments = protection.segments([part.line for part in message.messages()], options)
            by_line.append([replace(segment, line=line.line) for segment in segments])
        else:
            by_line.append([] if has_choices(line.text) else [line])
    translations = iter(translate([segment for segments in by_line for segment in segments]))
    results = list[NBest]()
    for line, message, segments in zip(lines, messages, by_line, strict=True):
        parts = list(islice(translations, len(segments)))
        if message:
            results.append(_joined(message, parts, protection.model.config.target_lang, options))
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
