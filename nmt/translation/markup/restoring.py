"""Putting protected spans back into the translation of a masked sentence."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex

from nmt.text.spans import count_spans, paired_tags
from nmt.text.tokenizer import normalise
from nmt.translation.alignment import Evidence, SentencePair, best_cut, best_run
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.markup.masking import MaskedSentence
from nmt.translation.result import Flag, Translation, flagged
from nmt.translation.terms.glossary import Term, occurrences

_CERTAIN = 100.0  # evidence, in nats
_WORD_BEFORE = regex.compile(r"(?r)\w+")
_NUMBER = regex.compile(r"(?:[,;] ?)?(\d+)")  # with the comma of a list
Insertion = tuple[int, str]  # a place in the translation, and what goes there


def restore_spans(
    model: LoadedModel, masked: MaskedSentence, of_masked: Translation, terms: Sequence[Term]
) -> Translation:
    """Replace the placeholders, and put the tags back unless the sentence is too long to align.

    `terms` are those of the masked sentence.
    """
    translation = _without_repeats(of_masked.text, masked)
    spans = masked.spans
    pair = SentencePair(model, masked.text, translation)
    tags = list[Insertion]()
    if any(span.is_tag for span in spans) and pair.can_be_scored:
        everything = range(len(spans)), slice(0, len(masked.text)), range(len(pair.words))
        tags = list(_Tags(masked, pair, terms).placed(*everything))
    text = ""
    end = 0
    for place, tag in [*tags, (len(translation), "")]:
        text += _unmasked(translation[end:place], masked.placeholders) + tag
        end = max(end, place)
    if "&nbsp; " not in masked.original.text:
        text = text.replace("&nbsp; ", "&nbsp;")
    missing = tuple(term for term in of_masked.missing if term not in masked.placeholders)
    restored = replace(of_masked, text=text, missing=missing)
    if translation == normalise(of_masked.text):
        return restored
    return flagged(
        restored, [Flag("repeats", "The model repeated protected text. Check the words around it.")]
    )


def _without_repeats(translation: str, masked: MaskedSentence) -> str:
    """A model may write a placeholder twice, or run two together. Remove those extra numbers."""
    unused = Counter(regex.findall(r"\d+", masked.text))

    def unless_extra(number: regex.Match[str]) -> str:
        digits = number[1]
        unused[digits] -= 1
        is_extra = unused[digits] < 0 and any(
            placeholder in digits for placeholder in masked.placeholders
        )
        return "" if is_extra else number[0]

    return normalise(_NUMBER.sub(unless_extra, translation))


class _Tags:
    """Puts each pair of tags around the translation of the text that it held, nested as before."""

    def __init__(self, masked: MaskedSentence, pair: SentencePair, terms: Sequence[Term]) -> None:
        self.pair = pair
        self.original = masked.original.text
        self.terms = terms
        self.spans = masked.spans
        self.places = masked.places
        self.closers = paired_tags(self.spans)

    def placed(self, indices: range, part: slice, words: range) -> Iterator[Insertion]:
        """Yield these spans' tags in order. `words` translate the `part` that holds them."""
        groups = list(self._outermost(indices))
        free = list(words)
        runs = {}
        held_to = part.start
        for group in groups:
            held = self._held_by(group)  # two pairs in one word hold the same text
            if held.start >= held_to and (run := self._run(held, part, words, free)):
                held_to = held.stop
                runs[group] = run
                free = [word for word in free if word not in run]
        inside_a_run = {cut for run in runs.values() for cut in run[1:]}
        between_words = (cut for cut in self.pair.cuts if words.start < cut < words.stop)
        cuts = sorted({words.start, *between_words, words.stop} - inside_a_run)
        for group in (group for group in groups if group not in runs):
            cut = self._cut(group.start, part, cuts)
            runs[group] = range(cut, cut)
            cuts = cuts[cuts.index(cut) :]

        bounds = self.pair.words
        for group in sorted(groups, key=lambda group: (runs[group].start, runs[group].stop)):
            if run := runs[group]:
                yield bounds[run[0]].start, self.spans[group[0]].text
                yield from self.placed(group[1:-1], self._held_by(group), run)
                yield bounds[run[-1]].stop, self.spans[group[-1]].text
            else:
                yield self._between_words(group, run.start, words)

    def _outermost(self, indices: range) -> Iterator[range]:
        """Yield the span indices of each lone tag, and of each pair with the spans inside it."""
        index = indices.start
        while index < indices.stop:
            end = self.closers.get(index, index) + 1
            if self.spans[index].is_tag:
                yield range(index, end)
            index = end

    def _held_by(self, group: range) -> slice:
        return slice(self.places[group[0]], self.places[group[-1]])

    def _run(self, held: slice, part: slice, words: range, free: list[int]) -> range:
        """The words that translate the text between a pair of tags."""
        pair = self.pair
        text = self.pair.source[held].strip()
        if not text:
            return range(0)
        if text == pair.source[part].strip():
            return words
        if len(copies := occurrences(text, pair.translation)) == 1:  # a name or a placeholder
            covered = pair.words_over(copies[0])
            if set(covered) <= set(free):
                return range(covered[0], covered[-1] + 1)
        return best_run(self._evidence(held), free)

    def _evidence(self, held: slice) -> Evidence:
        """The model knows nothing of a term that was forced on it, but its source is certain."""
        evidence = self.pair.evidence(held)
        for place, translation in self.terms:
            if len(places := occurrences(translation, self.pair.translation)) == 1:
                is_held = held.start <= place.start < held.stop
                for word in self.pair.words_over(places[0]):
                    evidence[word] = _CERTAIN if is_held else -_CERTAIN
        return evidence

    def _cut(self, index: int, part: slice, cuts: list[int]) -> int:
        """How many words of the translation come before this tag, which holds no word."""
        source = self.pair.source
        span = self.spans[index]
        place = self.places[index]
        if not source[part.start : place].strip():
            return cuts[0]
        if not source[place : part.stop].strip():
            return cuts[-1]
        word = _WORD_BEFORE.match(source, part.start, place)
        if word and span.name == "sup":  # a footnote stays with its word
            run = best_run(self._evidence(slice(*word.span())), range(cuts[0], cuts[-1]))
            if run.stop in cuts:
                return run.stop
        cut = best_cut(self._evidence(slice(0, place)), cuts)
        following = self.pair.translation[self.pair.words[cut]] if cut + 1 in cuts else "x"
        return cut + (not following.isalnum() and source.endswith(following, 0, place))

    def _between_words(self, group: range, cut: int, words: range) -> Insertion:
        """Tags that hold no word keep the spaces that they had around them."""
        tags = "".join(self.spans[index].text for index in group if self.spans[index].is_tag)
        first = self.spans[group[0]]
        last = self.spans[group[-1]]
        bounds = self.pair.words
        before = " " * self.original.endswith(" ", 0, first.start)
        after = " " * self.original.startswith(" ", last.end)
        if cut == words.start:
            return bounds[cut].start, tags + after
        if before and not after and cut < words.stop:
            return bounds[cut].start, tags
        return bounds[cut - 1].stop, before + tags


def _unmasked(text: str, placeholders: dict[str, str]) -> str:
    def original(number: regex.Match[str]) -> str:
        """The span, with a space where it would run into a neighbour, as a URL into `-year-old`."""
        if (span := placeholders.get(number[0])) is None:
            return number[0]
        before = text[: number.start()][-1:]
        after = text[number.end() :].partition(" ")[0]
        left = " " * bool(count_spans(span) - count_spans(before + span))
        return left + span + " " * bool(count_spans(span) - count_spans(span + after))

    return regex.sub(r"\d+", original, text)
