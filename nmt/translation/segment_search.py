"""Translating segments through an engine, and holding them to their terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nmt.config.options import Options
from nmt.engines.opening import Opened
from nmt.errors import RunError
from nmt.search.hypothesis import Hypothesis
from nmt.search.query import Query
from nmt.translation.alignment import Pairing
from nmt.translation.result import Translation
from nmt.translation.substitution import substituted
from nmt.translation.terms import (
    Term,
    lacking,
    phrases_of,
    unspellable,
    with_their_case,
)

# If forcing its terms costs a sentence more log-probability than this, they are substituted.
_GREATEST_COST = 8.0
_MOST_FORCED_TOKENS = 32  # in a sentence, since each adds a beam


@dataclass(frozen=True)
class Segment:
    """A sentence, or a part of one that is too long for the model."""

    text: str
    query: Query
    terms: list[Term]


class SegmentSearch:
    def __init__(self, model: Opened, options: Options) -> None:
        self.model, self.codec, self.engine = model, model.codec, model.engine
        self.options = options

    def translate(self, segments: Sequence[Segment]) -> list[list[Translation]]:
        """Search freely. Where a term is then missing, force it, or else substitute it."""
        found = self._search(segments)
        if not all(found):
            raise RunError("the model's scores are not numbers. Try precision fp32.")
        can_force = self.engine.can_force_phrases and not self.options.sample
        for mend in [self._force, self._substitute] if can_force else [self._substitute]:
            if faulty := [n for n, some in enumerate(found) if any(each.missing for each in some)]:
                mended = mend([segments[n] for n in faulty], [found[n] for n in faulty])
                for n, translations in zip(faulty, mended, strict=True):
                    found[n] = translations
        return found

    def _search(self, segments: Sequence[Segment]) -> list[list[Translation]]:
        found = self.engine.search([segment.query for segment in segments], self.options)
        return [
            [self._translation(hypothesis, segment) for hypothesis in hypotheses]
            for segment, hypotheses in zip(segments, found, strict=True)
        ]

    def _force(
        self, segments: Sequence[Segment], found: list[list[Translation]]
    ) -> list[list[Translation]]:
        """Search again, for translations that hold the terms at a bearable cost."""
        terms = {(each.text[place], text) for each in segments for place, text in each.terms}
        hopeless, constrained = unspellable(self.model, sorted(terms)), {}
        for n, segment in enumerate(segments):
            least = min(each.log_probability for each in found[n]) - _GREATEST_COST
            phrases = phrases_of(segment.terms, self.codec)
            query = replace(segment.query, phrases=phrases, least_log_probability=least)
            lacks = {
                (segment.text[at], text)
                for at, text in segment.terms
                if text in found[n][0].missing
            }
            if query.required_tokens <= _MOST_FORCED_TOKENS and not lacks & hopeless:
                constrained[n] = replace(segment, query=query)
        for n, forced in zip(constrained, self._search(list(constrained.values())), strict=True):
            if whole := [each for each in forced if not each.missing]:
                found[n] = _ranked([*whole, *found[n]][: self.options.n_best])
        return found

    def _substitute(
        self, segments: Sequence[Segment], found: list[list[Translation]]
    ) -> list[list[Translation]]:
        """The new texts are scored as they stand, and ranked again."""
        drafts = {
            (n, rank): (pairing, segment.terms)
            for n, segment in enumerate(segments)
            for rank, each in enumerate(found[n])
            if each.missing
            and (pairing := Pairing(self.codec, segment.text, each.text)).can_be_scored
        }
        texts = substituted(self.model, list(drafts.values()))
        sources = (segments[n].query.source for n, _ in drafts)
        pairs = list(zip(sources, self.codec.target_ids(texts), strict=True))
        scores = self.engine.score(pairs, self.options.batch_size)
        for (n, rank), text, (_, ids), log_probs in zip(drafts, texts, pairs, scores, strict=True):
            scored = Hypothesis.scored(ids, sum(log_probs), self.options.length_penalty)
            found[n][rank] = self._translation(scored, segments[n], text)
        return found if self.options.sample else list(map(_ranked, found))

    def _translation(self, scored: Hypothesis, segment: Segment, text: str = "") -> Translation:
        text, missing = text or self.codec.target_text(scored.ids), tuple[str, ...]()
        if segment.terms:
            if self.codec.config.preprocessing != "none":
                text = with_their_case(text, segment.terms)
            missing = tuple(lacking(text, segment.terms))
        return Translation(text, scored.score, scored.log_probability, len(scored.ids) + 1, missing)


def _ranked(translations: list[Translation]) -> list[Translation]:
    by_text = {each.text: each for each in translations}
    return sorted(by_text.values(), key=lambda each: (bool(each.missing), -each.score))
