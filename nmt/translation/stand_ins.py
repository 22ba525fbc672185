"""A sentence without its protected spans. Numbers stand in for them, since models copy numbers."""

from collections.abc import Sequence
from itertools import chain, count

from nmt.engines.opening import Opened
from nmt.languages import is_word_character
from nmt.translation.spans import Span

# Smaller and rounder numbers are often spelt out.
_NUMBERS = [str(number) for number in range(13, 100) if number % 10]


def best_copied_numbers(model: Opened) -> list[str]:
    """First those that this model is likeliest to translate as themselves."""
    codec, engine = model
    pairs = zip(codec.source_ids(_NUMBERS), codec.target_ids(_NUMBERS), strict=True)
    copied = [sum(log_probs[:-1]) for log_probs in engine.score(list(pairs), None)]
    return [number for _, number in sorted(zip(copied, _NUMBERS, strict=True), reverse=True)]


class Disguise:
    def __init__(self, original: str, spans: list[Span], numbers: Sequence[str]) -> None:
        self.spans = spans
        unused = (each for each in chain(numbers, map(str, count(1001))) if each not in original)
        # Each span's place in the text: a stand-in's, or where a tag was taken out.
        self.text, self.places, self.stand_ins = "", list[slice](), dict[str, str]()
        end = 0
        for span in spans:
            self._add(original[end : span.start()])
            stand_in, end = "" if span["tag"] else next(unused), span.end()
            self._add(stand_in)
            self.places.append(slice(len(self.text) - len(stand_in), len(self.text)))
            if stand_in:
                self.stand_ins[stand_in] = span[0]
        self._add(original[end:])

    def _add(self, text: str) -> None:
        """Without gluing two words together."""
        would_glue = is_word_character(self.text[-1:]) and is_word_character(text[:1])
        self.text += f" {text}" if would_glue else text
