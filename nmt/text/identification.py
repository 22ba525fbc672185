"""Which language a text is in, by py3langid. It knows about 140 languages."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from statistics import fmean
from typing import Any

from nmt.text.languages import base_language

_NAMES = {"nb": "no", "fil": "tl", "gn": "gug"}  # the identifier's, where CLDR's differ
_ENOUGH_CHARACTERS = 200
_ENOUGH_LINES = 100


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def identifier_name(language: str) -> str:
    return _NAMES.get(base_language(language), base_language(language))


def is_identifiable(language: str) -> bool:
    return identifier_name(language) in _identifier().labels


def doubt(text: str, language: str) -> float:
    """By how many nats another language fits the text better. It is 0 if none does."""
    return doubt_of_all(text, [identifier_name(language)])


def fit(text: str, language: str) -> float:
    """By how many nats the language fits the text better than the mean of all languages."""
    scores = dict(_identifier().rank(text))
    return scores[identifier_name(language)] - fmean(scores.values())


def likeliest_language(text: str) -> str:
    return str(_identifier().classify(text[:_ENOUGH_CHARACTERS])[0])


def commonest_language(lines: Sequence[str]) -> str:
    """Of evenly spread lines."""
    filled = [line for line in lines if line.strip()]
    guesses = Counter(map(likeliest_language, filled[:: len(filled) // _ENOUGH_LINES + 1]))
    return max(guesses, key=guesses.__getitem__, default="und")


def doubt_of_all(text: str, languages: Collection[str]) -> float:
    """`doubt` of the best of these languages, which are named as by `likeliest_language`."""
    if likeliest_language(text) in languages:
        return 0.0
    scores = dict(_identifier().rank(text[:_ENOUGH_CHARACTERS]))
    return max(scores.values()) - max(scores[language] for language in languages)


def look_swapped(pairs: Sequence[tuple[str, str]], source: str, target: str) -> bool:
    """Whether most pairs have a side in the other side's language. One known language will do."""
    if identifier_name(source) == identifier_name(target) or not pairs:
        return False

    def share(side: int, language: str) -> float:
        if not is_identifiable(language):
            return 0.0
        return sum(doubt(pair[side], language) == 0 for pair in pairs) / len(pairs)

    straight, swapped = (max(share(side, source), share(1 - side, target)) for side in (0, 1))
    return swapped > 0.5 > 2 * straight
