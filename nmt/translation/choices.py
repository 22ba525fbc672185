"""Translating the branches of ICU messages. To the patterns, such a message is one placeholder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from nmt.config.options import Options
from nmt.text.icu import GUESSED_FORMS, Message, has_choices
from nmt.text.segments import Segment
from nmt.translation.markup.protection import Protection
from nmt.translation.result import Flag, NBest, Translate, Translation, flagged, joined


def with_choices(translate: Translate, protection: Protection, options: Options) -> Translate:
    """Each branch of a message is translated as a line of its own."""
    return partial(_translate, translate, protection, options)


def _translate(
    translate: Translate, protection: Protection, options: Options, lines: Sequence[Segment]
) -> list[NBest]:
    if not (options.protect and any(has_choices(line.text) for line in lines)):
        return translate(lines)
    messages, by_line = list(map(_parsed, lines)), []
    for line, message in zip(lines, messages, strict=True):
        texts = [each.line for each in message.messages()] if message else []
        own = [replace(each, line=line.line) for each in protection.segments(texts, options)]
        by_line.append(own if has_choices(line.text) else [line])
    found = iter(translate([segment for own in by_line for segment in own]))
    language, results = protection.model.config.target_lang, list[NBest]()
    for line, message, own in zip(lines, messages, by_line, strict=True):
        parts = list(islice(found, len(own)))
        if message:
            results.append(_joined(message, parts, language, options))
        else:
            flag = Flag("untranslated", "It is a malformed ICU message, so it is copied.")
            results.append(parts[0] if parts else [Translation(line.text, 0, 0, 0, (), [flag])])
    return results


def _parsed(line: Segment) -> Message | None:
    try:
        return Message(line.text) if has_choices(line.text) else None
    except ValueError:
        return None


def _joined(message: Message, parts: list[NBest], language: str, options: Options) -> NBest:
    def join(texts: list[str]) -> str:
        return message.written(iter(texts), language)

    flags = [Flag("unsure", GUESSED_FORMS)] if message.lacks_forms(language) else []
    return [flagged(each, flags) for each in joined(parts, join, options.n_best, options.sample)]
