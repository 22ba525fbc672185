"""From sentences to the segments that a model can take, each with the terms that it needs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from nmt.config.options import Options
from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.engines.opening import Opened
from nmt.errors import UserError
from nmt.search.query import Query
from nmt.sentences import cut_between_words, join_sentences
from nmt.translation.glossary import Glossary
from nmt.translation.result import Translation, joined
from nmt.translation.segment_search import Segment, SegmentSearch
from nmt.translation.spans import blanked
from nmt.translation.terms import (
    Term,
    occurrences,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sentence:
    text: str
    line: int  # from 1
    start: int  # in the line
    stand_ins: Sequence[str] = ()  # words that must be copied


class SentenceTranslator:
    def __init__(self, model: Opened, options: Options, glossary: Glossary | None) -> None:
        self.model, self.codec = model, model.codec
        self.options, self.glossary = options.over(self.codec.config.search), glossary
        if options.sample and not model.engine.can_sample:
            raise UserError("CTranslate2 cannot repeat a sample from a seed. Use the torch engine.")
        if glossary is not None and not model.engine.can_force_phrases:
            raise UserError("CTranslate2 cannot hold to a glossary. Use the torch engine.")
        if glossary is not None and options.sample:
            raise UserError("a glossary's terms are placed by beam search, not by sampling.")

    def translate(self, sentences: Sequence[Sentence]) -> list[list[Translation]]:
        """Each sentence's `n_best` translations."""
        encoded = self.codec.source_ids(sentence.text for sentence in sentences)
        by_sentence = list(map(self._segments, sentences, encoded))
        segments = [segment for parts in by_sentence for segment in parts]
        in_order = iter(SegmentSearch(self.model, self.options).translate(segments))
        return [self.joined([next(in_order) for _ in parts]) for parts in by_sentence]

    def joined(
        self, parts: Sequence[list[Translation]], gaps: Sequence[str | None] = ()
    ) -> list[Translation]:
        join = partial(join_sentences, language=self.codec.config.target_lang, gaps=gaps)
        return joined(parts, join, self.options.n_best, self.options.sample)

    def terms_in(self, text: str, stand_ins: Sequence[str] = ()) -> list[Term]:
        terms = [
            Term(slice(*found.span()), word)
            for word in stand_ins
            for found in occurrences(word, text)
        ]
        if self.glossary:
            terms += self.glossary.terms_in(blanked(text) if self.options.protect else text)
        return terms

    def _segments(self, sentence: Sentence, ids: list[int]) -> list[Segment]:
        parts, texts = [ids], [sentence.text]
        if len(ids) > MAX_SEGMENT_TOKENS:
            log.warning(
                f"Line {sentence.line:,} has a segment of {len(ids):,} tokens, over the limit of "
                f"{MAX_SEGMENT_TOKENS:,}, so it is cut between words."
            )
            parts = list(cut_between_words(ids, MAX_SEGMENT_TOKENS, self.codec.tokenizer))
            texts = list(map(self.codec.tokenizer.decode, parts))
        return [
            Segment(
                text,
                Query(part, place=(sentence.line, sentence.start)),
                self.terms_in(text, sentence.stand_ins),
            )
            for part, text in zip(parts, texts, strict=True)
        ]
