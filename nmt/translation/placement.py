"""Putting protected spans back into the translation of a disguised sentence."""

from collections import Counter
from collections.abc import Iterator

import regex

from nmt.engines.opening import Opened
from nmt.tokenizer import normalise
from nmt.translation.alignment import Pairing, best_cut, best_run, weigh
from nmt.translation.spans import count_spans, paired_tags
from nmt.translation.stand_ins import Disguise
from nmt.translation.terms import occurrences

_MAX_TAGS = 200  # in a sentence; each pair costs two passes of the model
Insertion = tuple[int, str]  # a place in the translation, and what goes there


def restored(model: Opened, disguise: Disguise, translation: str) -> str:
    """A sentence that is too long to score gets no tags back."""
    translation = _without_echoes(translation, disguise)
    pairing, tags = Pairing(model.codec, disguise.text, translation), list[Insertion]()
    if 0 < sum(bool(span["tag"]) for span in disguise.spans) <= _MAX_TAGS and pairing.can_be_scored:
        everything = range(len(disguise.spans)), slice(0, len(disguise.text))
        tags = list(_Tags(model, disguise, pairing).placed(*everything, range(len(pairing.words))))
    text, end = "", 0
    for place, tag in [*tags, (len(translation), "")]:
        text += _undisguised(translation[end:place], disguise.stand_ins) + tag
        end = max(end, place)
    return text


def _without_echoes(translation: str, disguise: Disguise) -> str:
    """A model may write a stand-in twice, or run two together into a number of its own."""
    unused = Counter(regex.findall(r"\d+", disguise.text))

    def unless_echoed(number: regex.Match[str]) -> str:
        unused[number[0]] -= 1
        is_echo = unused[number[0]] < 0 and any(each in number[0] for each in disguise.stand_ins)
        return "" if is_echo else number[0]

    return normalise(regex.sub(r"\d+", unless_echoed, translation))


class _Tags:
    """A pair of tags goes around the translation of what it held. Pairs nest as they did."""

    def __init__(self, model: Opened, disguise: Disguise, pairing: Pairing) -> None:
        self.model, self.pairing = model, pairing
        self.spans, self.places = disguise.spans, disguise.places
        self.closers = paired_tags(self.spans)

    def placed(self, indices: range, part: slice, words: range) -> Iterator[Insertion]:
        """These spans' tags, in the order to write them. The words translate that part."""
        groups, free, runs = list(self._outermost(indices)), list(words), {}
        for group in groups:
            if run := self._run(self._held_by(group), part, words, free):
                runs[group], free = run, [word for word in free if word not in run]
        cuts = [
            cut
            for cut in range(words.start, words.stop + 1)
            if not any(run.start < cut < run.stop for run in runs.values())
        ]
        for group in (group for group in groups if group not in runs):
            cut = self._cut(self.places[group.start], part, cuts)
            runs[group], cuts = range(cut, cut), cuts[cuts.index(cut) :]

        bounds = self.pairing.words
        for group in sorted(groups, key=lambda group: (runs[group].start, runs[group].stop)):
            if run := runs[group]:
                yield bounds[run[0]].start, self.spans[group[0]][0]
                yield from self.placed(group[1:-1], self._held_by(group), run)
                yield bounds[run[-1]].stop, self.spans[group[-1]][0]
            else:
                yield self._between_words(group, run.start, words)

    def _outermost(self, indices: range) -> Iterator[range]:
        """Each lone tag, and each pair with the spans between them."""
        index = indices.start
        while index < indices.stop:
            end = self.closers.get(index, index) + 1
            if self.spans[index]["tag"]:
                yield range(index, end)
            index = end

    def _held_by(self, group: range) -> slice:
        return slice(self.places[group[0]], self.places[group[-1]])

    def _run(self, held: slice, part: slice, words: range, free: list[int]) -> range:
        pairing, text = self.pairing, self.pairing.source[held].strip()
        if not text:
            return range(0)
        if text == pairing.source[part].strip():
            return words
        if len(copies := occurrences(text, pairing.translation)) == 1:  # a name or a stand-in
            covered = pairing.words_over(*copies[0].span())
            if set(covered) <= set(free):
                return range(covered[0], covered[-1] + 1)
        return best_run(weigh(self.model, [(pairing, held)])[0], free)

    def _cut(self, place: int, part: slice, cuts: list[int]) -> int:
        source = self.pairing.source
        if not source[part.start : place].strip():
            return cuts[0]
        if not source[place : part.stop].strip():
            return cuts[-1]
        return best_cut(weigh(self.model, [(self.pairing, slice(0, place))])[0], cuts)

    def _between_words(self, group: range, cut: int, words: range) -> Insertion:
        """Tags that hold no word keep the spaces that they had around them."""
        tags = "".join(self.spans[index][0] for index in group if self.spans[index]["tag"])
        first, last, bounds = self.spans[group[0]], self.spans[group[-1]], self.pairing.words
        before = " " * first.string.endswith(" ", 0, first.start())
        after = " " * last.string.startswith(" ", last.end())
        if cut == words.start:
            return bounds[cut].start, tags + after
        if before and not after and cut < words.stop:
            return bounds[cut].start, tags
        return bounds[cut - 1].stop, before + tags


def _undisguised(text: str, stand_ins: dict[str, str]) -> str:
    def original(number: regex.Match[str]) -> str:
        """With a space where it would run into its neighbour, as a URL would into `-year-old`."""
        if (span := stand_ins.get(number[0])) is None:
            return number[0]
        before, after = text[: number.start()][-1:], text[number.end() :].partition(" ")[0]
        left = " " * bool(count_spans(span) - count_spans(before + span))
        return left + span + " " * bool(count_spans(span) - count_spans(span + after))

    return regex.sub(r"\d+", original, text)
