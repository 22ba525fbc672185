"""From sentences to their translations: cut each to fit the model, search, and place its terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nmt.config.options import Options
from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.search.query import Hypothesis, Query
from nmt.system.console import log
from nmt.system.errors import RunError
from nmt.text.segments import Segment
from nmt.text.sentences import Gap, cut_between_words, join_sentences
from nmt.translation.checks.checker import Checker
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.result import NBest, Translation, flagged, joined, translation_of
from nmt.translation.terms.glossary import Glossary, Term, required_terms
from nmt.translation.terms.placement import Source, place_terms, runners_up, substitute


class Found(NamedTuple):
    best: NBest
    others: Iterable[Translation] = ()  # hypotheses that repair may fall back on


@dataclass(frozen=True)
class SentenceSearch:
    model: LoadedModel
    checker: Checker
    options: Options
    glossary: Glossary | None

    def __call__(self, sentences: Sequence[Segment]) -> list[Found]:
        """Text without words is copied, unless protection is off."""
        model = self.model
        options = self.options
        encoded = model.encode_sources(sentence.text for sentence in sentences)
        by_sentence = [
            self._cut_to_fit(sentence, ids)
            if sentence.has_words or (ids and not options.protect)
            else []
            for sentence, ids in zip(sentences, encoded, strict=True)
        ]
        sources = [source for parts in by_sentence for source in parts]
        hypotheses = model.engine.search([source.query for source in sources], options)
        if not all(hypotheses):
            raise RunError("the model's scores are not numbers. Try precision fp32.")
        placed = place_terms(model, sources, hypotheses, options)
        by_source = map(self._found, sources, hypotheses, placed)
        results = []
        for sentence, parts in zip(sentences, by_sentence, strict=True):
            if len(parts) == 1:
                results.append(next(by_source))
            elif parts:
                results.append(Found(self.join([next(by_source).best for _ in parts])))
            else:
                results.append(Found(self.copies(sentence)))
        return results

    def with_terms(self, lacking: Sequence[tuple[Segment, Translation, list[Term]]]) -> NBest:
        """Each translation with these terms written over the words that are aligned with them."""
        encoded = self.model.encode_sources(sentence.text for sentence, _, _ in lacking)
        sources = []
        translations = []
        for (sentence, translation, terms), ids in zip(lacking, encoded, strict=True):
            sources.append(Source(sentence.text, Query(ids), terms))
            translations.append(
                [replace(translation, missing=tuple(term.translation for term in terms))]
            )
        return [best for (best,) in substitute(self.model, sources, translations, self.options)]

    def scored(self, pairs: Sequence[tuple[Segment, str]]) -> NBest:
        """Each text with its scores as a translation of its sentence."""
        sources = self.model.encode_sources(sentence.text for sentence, _ in pairs)
        texts = [text for _, text in pairs]
        return list(map(translation_of, texts, self.model.score(sources, texts, self.options)))

    def copies(self, sentence: Segment) -> NBest:
        count = self.options.n_best if self.options.sample else 1
        return [Translation(sentence.text, 0.0, 0.0, 0)] * count

    def join(self, parts: Sequence[NBest], gaps: Sequence[Gap] = ()) -> NBest:
        if len(parts) == 1 and not any(gaps):
            return parts[0]
        language = self.model.config.target_lang
        options = self.options
        return joined(
            parts,
            lambda texts: join_sentences(texts, language, gaps),
            options.n_best,
            options.sample,
        )

    def _found(self, source: Source, free: list[Hypothesis], placed: NBest) -> Found:
        cap = source.query.length_cap(self.options)

        def with_flags(translation: Translation) -> Translation:
            # A forced term is unlikely anywhere, so there the free search's scores are judged.
            judged = translation_of("", free[0]) if source.terms else translation
            return flagged(translation, self.checker.of_search(judged, cap))

        others = runners_up(self.model, source, free[0], self.options)
        return Found(list(map(with_flags, placed)), map(with_flags, others))

    def _cut_to_fit(self, sentence: Segment, ids: list[int]) -> list[Source]:
        parts = [(sentence, ids)]
        tokenizer = self.model.tokenizer
        if len(ids) > MAX_SEGMENT_TOKENS:
            log.warning(
                f"Line {sentence.line:,} has a segment of {len(ids):,} tokens, over the limit of "
                f"{MAX_SEGMENT_TOKENS:,}, so it is cut between words."
            )
            parts = [
                (replace(sentence, text=tokenizer.decode(part), spans=()), part)
                for part in cut_between_words(ids, MAX_SEGMENT_TOKENS, tokenizer)
            ]
        # With MBR, a sentence gets the same translation wherever it stands.
        place = () if self.options.mbr else (sentence.line, sentence.offset)
        return [
            Source(part.text, Query(part_ids, place=place), required_terms(part, self.glossary))
            for part, part_ids in parts
        ]
