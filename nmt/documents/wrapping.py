"""A sentence that is split over lines or cues is translated whole, and then split likewise."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

import regex

from nmt.documents.document import Text, merged, plain
from nmt.documents.tagging import partners
from nmt.text.icu import has_choices
from nmt.text.languages import UNSPACED_LETTER, capitalises_nouns
from nmt.text.spans import blanked, find_spans

_GAP = regex.compile(
    rf"(?<=\S) +(?=[^\s?!:;»])|(?<=[{UNSPACED_LETTER}，、。])(?=[{UNSPACED_LETTER}])"
)
_PAUSE = ",.;:!?，、。"
_PAUSE_WORTH = 10  # a cut moves this many characters to follow such a mark
_FEWEST_WORDS = 3  # shorter lines are the items of a list


def split_like(text: Text, lengths: Sequence[int]) -> list[Text]:
    """Cut a text between words, in the ratio of these lengths. Few words give fewer parts."""
    atoms: Text = [atom for part in text for atom in (part if isinstance(part, str) else [part])]
    shape = [atom if isinstance(atom, str) else "\0" for atom in atoms]
    for first, last in partners(atoms).items():
        shape[first:last] = "\0" * (last - first)
    line = "".join(shape)
    gaps = [gap.span() for gap in _GAP.finditer(blanked(line, find_spans(line)))]
    cuts = list[tuple[int, int]]()
    free = 0  # the first gap that is left
    ends = list(accumulate(lengths))
    for number, end in enumerate(ends[:-1][: len(gaps)]):
        ideal = len(line) * end / ends[-1]
        stop = max(free + 1, len(gaps) - len(ends) + number + 2)
        near = min(bisect_left(gaps, (ideal,), free), stop - 1)
        costs = {
            n: abs(gaps[n][0] - ideal) - _PAUSE_WORTH * (line[gaps[n][0] - 1] in _PAUSE)
            for n in range(max(free, near - _PAUSE_WORTH), min(stop, near + _PAUSE_WORTH))
        }
        best = min(costs, key=costs.__getitem__)
        cuts = [*cuts, gaps[best]]
        free = best + 1
    return [merged(atoms[a[1] : b[0]]) for a, b in pairwise([(0, 0), *cuts, (len(atoms), 0)])]


class Unwrapped:
    """A message without the line breaks that its author put inside of sentences."""

    def __init__(self, message: str, language: str) -> None:
        # A German noun goes on a sentence after an article or an adjective, but not in a list.
        has_nouns = capitalises_nouns(language) and regex.search(r"\p{STerm}", message)
        self._lines: list[list[str]] = []
        for line in [message] if has_choices(message) else message.split("\n"):
            last = self._lines[-1][-1].rstrip(" ") if self._lines else ""
            is_open = len(last.split()) >= _FEWEST_WORDS and (last[-1].isalnum() or last[-1] == ",")
            if is_open and (
                line[:1].islower()
                or (has_nouns and line[:1].isupper() and last.split()[-1].islower())
            ):
                self._lines[-1][-1] = last
                self._lines[-1].append(line)
            else:
                self._lines.append([line])
        self._message = message
        self.line = "\n".join(map(" ".join, self._lines))

    def wrapped(self, translation: str) -> str:
        lines = translation.split("\n")
        if translation == self.line:
            return self._message
        if self.line == self._message or len(lines) != len(self._lines):
            return translation
        return "\n".join(
            "\n".join(map(plain, split_like([line], [len(part) + 1 for part in parts])))
            for line, parts in zip(lines, self._lines, strict=True)
        )
