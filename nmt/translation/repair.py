"""Check each translation, and put back what it has lost. What is still wrong stays flagged.

1. A sentence is translated as it is, or with its markup masked if the model has not learnt it.
2. If spans, numbers or names are lost, another hypothesis may have them.
3. If spans are still lost, the sentence is translated again with those masked.
4. A lost number or name is written over its aligned words, and an echo is written once.
5. If spans are still lost or out of order, the text between them is translated piece by piece.

A repair must leave the other words as they were. Only a span is worth more, since a program needs
it, and a line that is reworded for a span is flagged.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import regex

from nmt.text.languages import words_of
from nmt.text.literals import is_key
from nmt.text.segments import Segment
from nmt.text.spans import blanked, find_spans
from nmt.text.tokenizer import normalise
from nmt.translation.casing import Recased, recased, with_capitals
from nmt.translation.markup.masking import MaskedSentence, wordless_ends
from nmt.translation.markup.restoring import restore_spans
from nmt.translation.result import Flag, NBest, Translation, faults, flagged, listed, lost_spans
from nmt.translation.rewording import rewords
from nmt.translation.sentence_search import Found, SentenceSearch
from nmt.translation.terms.glossary import required_terms
from nmt.translation.word_edits import drop_echoes, put_back_lost

_MOST_MASKED = 24  # tags and placeholders; each pair of tags costs two passes of the model
_LABEL_ENDING = regex.compile(r"(?r)(?:::|[:：…]|\.\.\.)")
_LONE_LETTER = regex.compile(r"[\s(\[]*[A-Za-z][\s.:)\]]*")
_NO_ENDING = regex.compile(r"(?<=\w)\.?$")

Masks = dict[int, MaskedSentence | None]  # by the sentence's place; None shows it as it is


class Repairer:
    def __init__(self, search: SentenceSearch, placeholders: Callable[[], list[str]]) -> None:
        self.search, self.placeholders = search, placeholders
        self.checker, self.options, self.glossary = search.checker, search.options, search.glossary

    def translate(self, sentences: Sequence[Segment]) -> list[NBest]:
        """Each sentence's checked translations. Without protection, nothing is repaired."""
        found = [NBest() for _ in sentences]
        firsts: dict[int, Translation] = {}
        if not self.options.protect:
            self._try(sentences, dict(enumerate(map(self._first_mask, sentences))), found, firsts)
            return found
        cased = [recased(sentence, self.checker.known, self.glossary) for sentence in sentences]
        sentences = [each.sentence for each in cased]
        first_masks = Masks()
        for n, sentence in enumerate(sentences):
            if (flags := self._flags_of_a_copy(sentence)) is not None:
                found[n] = [flagged(each, flags) for each in self.search.copies(sentence)]
            else:
                first_masks[n] = self._first_mask(sentence)
        self._try(sentences, first_masks, found, firsts)
        second_masks = Masks()
        for n, masked in first_masks.items():
            if not masked and sentences[n].spans and any(each.missing for each in found[n]):
                second_masks[n] = self._mask(sentences[n])
        self._try(sentences, second_masks, found, firsts)
        put_back_lost(self.search, sentences, found)
        drop_echoes(self.search, sentences, found)
        self._try_in_pieces(sentences, found)
        for n, first in firsts.items():
            is_free = first.tokens and not first_masks[n]
            flags = self._flags_of_forced_copies(sentences[n], first if is_free else None)
            found[n] = [flagged(each, flags) for each in found[n]]
        return list(map(self._as_given, cased, found))

    def _flags_of_a_copy(self, sentence: Segment) -> list[Flag] | None:
        """None unless the sentence is to be copied instead of translated."""
        if _LONE_LETTER.fullmatch(sentence.blanked("X", " ")):
            return []
        if is_key(sentence.text):
            return [Flag("untranslated", "It looks like a message's key, so it is copied.")]
        if self.checker.known.are_in_target_language(words_of(sentence.blanked())):
            return [Flag("untranslated", "It is in the target language, so it is copied.")]
        return None

    def _flags_of_forced_copies(self, sentence: Segment, free: Translation | None) -> list[Flag]:
        """Doubt the spans that may be prose, unless the `free` translation copied them too."""
        if not sentence.spans or (free and not free.missing):
            return []
        doubtful = self.checker.protection.may_be_prose(sentence)
        forced = [text for text in dict.fromkeys(doubtful) if not free or text in free.missing]
        reason = f"It copies {listed(forced)}. If that is no code or name, translate it."
        return [Flag("unsure", reason)] if forced else []

    def _as_given(self, source: Recased, found: NBest) -> NBest:
        """Restore the source's capitals and ending. That can make two translations equal."""
        terms = required_terms(source.sentence, self.glossary)
        if source.is_upper or source.upper_words:
            found = [with_capitals(source, each, self.checker.known, terms) for each in found]
        found = [_with_ending(source.sentence, each) for each in found]
        if len(found) == 1 or self.options.sample:
            return found
        texts = [each.text for each in found]
        return [each for n, each in enumerate(found) if texts.index(each.text) == n]

    def _first_mask(self, sentence: Segment) -> MaskedSentence | None:
        is_shown = self.checker.protection.can_show(sentence) or not sentence.has_words
        return None if is_shown else self._mask(sentence)

    def _mask(self, sentence: Segment) -> MaskedSentence:
        hidden = sentence.protecting(wordless_ends(sentence))
        return MaskedSentence(hidden, self.placeholders(), required_terms(sentence, self.glossary))

    def _try(
        self,
        sentences: Sequence[Segment],
        masks: Masks,
        found: list[NBest],
        firsts: dict[int, Translation],
    ) -> None:
        """Translate some of the sentences, and keep the best of the new and the earlier results.

        `firsts` collects each sentence's first translation, which its repairs are compared with.
        """
        masks = {n: masked for n, masked in masks.items() if not (masked and _is_crowded(masked))}
        shown = [masked.segment if masked else sentences[n] for n, masked in masks.items()]
        results = self.search(shown) if shown else []
        for (n, masked), new in zip(masks.items(), results, strict=True):
            best = list(self._checked(sentences[n], masked, new.best))
            first = firsts.setdefault(n, best[0])
            if self.options.sample or not self.options.protect:
                draws = zip(*filter(None, (found[n], best)), strict=True)
                found[n] = [min(draw, key=faults) for draw in draws]
            elif found[n] or self.options.n_best > 1 or any(faults(first)):
                others = self._checked(
                    sentences[n], masked, _promising(new.others, best[0], masked)
                )
                found[n] = self._best(chain(found[n], self._harmless(first, chain(best, others))))
            else:
                found[n] = best[:1]

    def _harmless(
        self, first: Translation, candidates: Iterable[Translation]
    ) -> Iterator[Translation]:
        """Leave out the repairs that reword the first translation. Those for a span are flagged."""
        lost = [*first.missing, *(span.text for span in lost_spans(first))]
        for candidate in candidates:
            is_repair = faults(candidate) < faults(first)
            if not (is_repair and rewords(first.text, candidate.text, lost, self.checker.known)):
                yield candidate
            elif len(candidate.missing) < len(first.missing) or self.options.n_best > 1:
                reason = f"It was reworded to keep {listed(lost)}. Check that nothing else is lost."
                yield flagged(candidate, [Flag("unsure", reason)])

    def _checked(
        self, sentence: Segment, masked: MaskedSentence | None, found: Iterable[Translation]
    ) -> Iterable[Translation]:
        """Restore and check the translations, but only as far as they are asked for."""
        terms = required_terms(sentence, self.glossary)
        masked_terms = required_terms(masked.segment, self.glossary) if masked else []
        for each in found:
            if masked:
                each = restore_spans(self.search.model, masked, each, masked_terms)
            is_copy = not (each.tokens or masked)
            yield (
                each if is_copy else self.checker.check(sentence, each, terms, self.options.protect)
            )

    def _best(self, candidates: Iterable[Translation]) -> NBest:
        """The first candidates with the fewest faults, in the order of their scores."""
        count, by_text, faultless = self.options.n_best, dict[str, Translation](), 0
        for each in candidates:
            faultless += by_text.setdefault(each.text, each) is each and not any(faults(each))
            if faultless == count:
                break
        best, *rest = sorted(by_text.values(), key=faults)
        rest = [e for e in rest if faults(e) == faults(best) or e.score <= best.score]
        return sorted([best, *rest][:count], key=lambda each: -each.score)

    def _try_in_pieces(self, sentences: Sequence[Segment], found: list[NBest]) -> None:
        pieces = {}
        for n, (sentence, n_best) in enumerate(zip(sentences, found, strict=True)):
            if n_best and not any(each.missing for each in n_best):
                continue
            whole = [each for each in n_best if not self._breaks_spans(sentence, each)]
            if not whole:
                inner = (edge for span in sentence.spans for edge in span[:2])
                edges = pairwise([0, *inner, len(sentence.text)])
                pieces[n] = [part for edge in edges if (part := sentence.part(*edge)).text]
            found[n] = (whole * len(n_best))[: len(n_best)] if self.options.sample else whole
        results = iter(self.search(list(chain(*pieces.values()))) if pieces else ())
        for n, parts in pieces.items():
            found[n] = self._joined(sentences[n], parts, [next(results) for _ in parts])

    def _breaks_spans(self, sentence: Segment, found: Translation) -> bool:
        spans = find_spans(found.text) if found.missing else None
        return spans is not None and any(
            self.checker.protection.faults(sentence, found.text, spans)
        )

    def _joined(self, sentence: Segment, parts: list[Segment], found: list[Found]) -> NBest:
        starts = [part.offset - sentence.offset for part in parts]
        ends = [0, *(start + len(part.text) for start, part in zip(starts, parts, strict=True))]
        gaps = [sentence.text[end:start] for end, start in zip(ends, starts, strict=False)]
        wholes = self.search.join([list(map(self._without_added, e.best)) for e in found], gaps)
        flags = [Flag("unsure", "It was translated piece by piece, to keep its protected text.")]
        return [flagged(each, flags) for each in self._checked(sentence, None, wholes)]

    def _without_added(self, found: Translation) -> Translation:
        if not found.tokens:  # it is a copy
            return found
        added = self.checker.protection.checked(find_spans(found.text), found.text)
        return replace(found, text=normalise(blanked(found.text, added)))


def _promising(
    others: Iterable[Translation], best: Translation, masked: MaskedSentence | None
) -> Iterable[Translation]:
    """Checking is slow, so skip the hypotheses that plainly lack the same names as the best."""
    names = [span.text[:4] for flag in best.flags for span in flag.lost if span.name]
    if masked or not names or best.flags != ["unknown"]:
        return others
    return (each for each in others if any(name in each.text for name in names))


def _with_ending(sentence: Segment, found: Translation) -> Translation:
    """Keep a label's final colon or ellipsis, which a model of whole sentences drops."""
    text = sentence.blanked("\0", " ").rstrip()
    if not (
        (ending := _LABEL_ENDING.match(text))
        and found.text.endswith(tags := sentence.text[len(text) :])
    ):
        return found
    words = _NO_ENDING.sub(ending[0].replace("：", ":"), found.text.removesuffix(tags), 1)
    return replace(found, text=words + tags)


def _is_crowded(masked: MaskedSentence) -> bool:
    return len(masked.placeholders) + sum(span.is_tag for span in masked.spans) > _MOST_MASKED
