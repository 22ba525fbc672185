"""Copying the sentences that the model would only spoil."""

from collections.abc import Sequence

import regex

from nmt.text.languages import words_of
from nmt.text.literals import is_key
from nmt.text.segments import Segment
from nmt.translation.result import Flag, NBest, Translate, flagged
from nmt.translation.task import Task

_LONE_LETTER = regex.compile(r"[\s(\[]*[A-Za-z][\s.:)\]]*")


def copy_what_is_not_prose(
    sentences: Sequence[Segment], task: Task, proceed: Translate
) -> list[NBest]:
    if not task.options.protect:
        return proceed(sentences)
    by_sentence = [(sentence, _flags_of_a_copy(task, sentence)) for sentence in sentences]
    translated = iter(proceed([sentence for sentence, flags in by_sentence if flags is None]))
    return [
        next(translated)
        if flags is None
        else [flagged(copy, flags) for copy in task.search.copies(sentence)]
        for sentence, flags in by_sentence
    ]


def _flags_of_a_copy(task: Task, sentence: Segment) -> list[Flag] | None:
    """None unless the sentence is to be copied instead of translated."""
    if _LONE_LETTER.fullmatch(sentence.blanked("X", " ")):
        return []
    if is_key(sentence.text):
        return [Flag("untranslated", "It looks like a message's key, so it is copied.")]
    if task.checker.known.are_in_target_language(words_of(sentence.blanked())):
        return [Flag("untranslated", "It is in the target language, so it is copied.")]
    return None
