"""Finding text that is garbled by a wrong encoding, or is in another script than its code names."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import islice

import numpy as np
import regex
from numpy.typing import NDArray

from nmt.corpus.pairs import PAIRS_AT_ONCE, Languages, Pair
from nmt.system.workers import chunked, parallel_map
from nmt.text.languages import likely_script, subtags_of, usual_letters, words_of

GARBLED = "garbled by a wrong encoding"
OTHER_SCRIPT = "in another script"
# With more of a side in another script, it is the code that is wrong, as with `sr` for Latin text.
MOST_IN_OTHER_SCRIPT = 2 / 3

_FOREIGN_SHARE = 0.4  # of a line's words
_FEWEST_FOREIGN_LETTERS = 4  # so that μ or Δx is no reason
# A character's bytes become two or more neighbours from the code pages of Latin, Greek or Cyrillic.
# The second may be a no-break space, which normalising has made a plain one.
_MAY_BE_GARBLED = re.compile(r"[\x80-\u04ff\u2010-\u25ff]{2}|[ÃÂ] ")
# Windows-1252 read as Latin-1 has controls. Beside a word they were quotes or bullets, and no loss.
_CONTROL_IN_A_WORD = re.compile(r"[\x80-\x9f](?<=\w.)\w")
# Chinese has two scripts that Unicode does not tell apart. Their national standards do.
_CHINESE_CODECS = {"Hans": ("gb2312", "big5"), "Hant": ("big5", "gb2312")}

Mask = NDArray[np.bool_]


def is_garbled(text: str) -> bool:
    """Whether it was decoded in a wrong encoding, as `MÃ¤nner` was, or has lost a character."""
    if text.isascii():
        return False
    if "\ufffd" in text or _CONTROL_IN_A_WORD.search(text):
        return True
    if not _MAY_BE_GARBLED.search(text):
        return False
    import ftfy

    return ftfy.fix_encoding(text) not in (text, ftfy.fixes.fix_c1_controls(text))


def is_in_other_script(text: str, language: str, other_side: str = "") -> bool:
    """Words that the other side has too do not count, since names and code are rightly copied."""
    if (foreign_letter := _foreign_letter(language)) is None:
        return False
    if text.isascii() and not foreign_letter.match("a"):
        return False
    if _is_other_chinese(text, language):
        return True
    if not foreign_letter.search(text):
        return False
    words = words_of(text)
    copied = other_side.casefold()
    foreign = [
        word
        for word in words
        if 2 * len(foreign_letter.findall(word)) > len(word) and word.casefold() not in copied
    ]
    has_enough = sum(map(len, foreign)) >= _FEWEST_FOREIGN_LETTERS
    return has_enough and len(foreign) >= _FOREIGN_SHARE * len(words)


def share_in_other_script(pairs: Sequence[Pair], language: str) -> float:
    """Of the pairs' first sides, which are in this language."""
    foreign = sum(is_in_other_script(text, language, other_side) for text, other_side in pairs)
    return foreign / max(1, len(pairs))


@cache
def _foreign_letter(language: str) -> regex.Pattern[str] | None:
    if (usual := usual_letters(language)) is None:
        return None
    usual_set = usual.pattern.replace("|", "")
    return regex.compile(rf"[^\P{{L}}\p{{Script=Common}}{usual_set}]")


def _is_other_chinese(text: str, language: str) -> bool:
    usual, other = _chinese_characters(language)
    return bool(other) and len(other.intersection(text)) > 1 + len(usual.intersection(text))


@cache
def _chinese_characters(language: str) -> tuple[set[str], set[str]]:
    """Those that only the code's script has, and only the other. Plain `zh` stands for both."""
    if not (subtags_of(language) and likely_script(language) in _CHINESE_CODECS):
        return set(), set()
    han = "".join(map(chr, range(0x4E00, 0xA000)))
    codecs = _CHINESE_CODECS[likely_script(language)]
    encodable, other = (set(han.encode(codec, "ignore").decode(codec)) for codec in codecs)
    return encodable - other, other - encodable


def find_noisy(
    pairs: Iterable[Pair], languages: Sequence[Languages], sizes: Sequence[int], kept: Mask
) -> dict[str, Mask]:
    """For each reason, a mask of the kept pairs to drop. Corpora of these sizes lie end to end."""
    remaining = iter(pairs)
    garbled = []
    foreign = []
    for corpus_languages, size in zip(languages, sizes, strict=True):
        chunks = chunked(islice(remaining, size), PAIRS_AT_ONCE)
        verdicts = parallel_map(partial(_verdicts, corpus_languages), chunks)
        table = np.concatenate([np.zeros((0, 3), bool), *verdicts])
        by_side = table[:, 1:]
        is_script_right = by_side.sum(axis=0) <= MOST_IN_OTHER_SCRIPT * size
        garbled.append(table[:, 0])
        foreign.append((by_side & is_script_right).any(axis=1) & ~table[:, 0])
    return {GARBLED: np.concatenate(garbled) & kept, OTHER_SCRIPT: np.concatenate(foreign) & kept}


def _verdicts(languages: Languages, pairs: Sequence[Pair]) -> Mask:
    """A row for each pair: whether it is garbled, and whether each side is in another script."""
    rows = [
        (
            is_garbled(source) or is_garbled(target),
            is_in_other_script(source, languages.source, target),
            is_in_other_script(target, languages.target, source),
        )
        for source, target in pairs
    ]
    return np.array(rows, bool)
