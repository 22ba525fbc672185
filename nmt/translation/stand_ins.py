"""A sentence without its protected spans. Numbers stand in for them, since models copy numbers."""

from collections.abc import Iterator

import regex

from nmt.engines.opening import Opened
from nmt.languages import is_word_character
from nmt.translation.spans import spans_in

# Smaller and rounder numbers are often spelt out.
_NUMBERS = [str(number) for number in range(13, 100) if number % 10]
# One stand-in takes all of %02d:%02d, or of {folder}/{name}.txt.
_JOINT = regex.compile(r"[-:/\\._]{0,3}")
_FILE_ENDING = regex.compile(r"\.[a-z]{2,4}(?![\w@:]|\.\w)")


def best_copied_numbers(model: Opened) -> list[str]:
    """First those that this model is likeliest to translate as themselves."""
    codec, engine = model
    pairs = zip(codec.source_ids(_NUMBERS), codec.target_ids(_NUMBERS), strict=True)
    copied = [sum(log_probs[:-1]) for log_probs in engine.score(list(pairs), None)]
    return [number for _, number in sorted(zip(copied, _NUMBERS, strict=True), reverse=True)]


class Disguise:
    def __init__(self, original: str, numbers: Iterator[str]) -> None:
        self.text, self.spans = "", spans_in(original)
        self.stand_ins: dict[str, str] = {}  # and what each stands for
        self.places: list[int] = []  # in the text, of each span
        end, last = 0, ""
        for span in self.spans:
            between = original[end : span.start()]
            ending = None if span["tag"] else _FILE_ENDING.match(original, span.end())
            end = (ending or span).end()
            if last and not span["tag"] and _JOINT.fullmatch(between):
                self.stand_ins[last] += between + original[span.start() : end]
            else:
                last = "" if span["tag"] else next(numbers)
                self._add(between)
                self._add(last)
                if last:
                    self.stand_ins[last] = original[span.start() : end]
            self.places.append(len(self.text) - len(last))
        self._add(original[end:])

    def _add(self, text: str) -> None:
        """Without gluing two words together."""
        would_glue = is_word_character(self.text[-1:]) and is_word_character(text[:1])
        self.text += f" {text}" if would_glue else text
