"""A model that is ready to run."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import islice

from nmt.config.options import Options, SearchLimits
from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.corpus.directions import name_of
from nmt.engines import Engine, TaggedEngine
from nmt.search.query import Hypothesis
from nmt.store.calibration import Calibration
from nmt.store.model_config import ModelConfig
from nmt.system.errors import UserError
from nmt.system.progress_bar import Bar, progress_bar
from nmt.text.hashed_lexicon import HashedLexicon
from nmt.text.moses import postprocess, preprocess
from nmt.text.tags import NO_TAGS, Tags, tags_for
from nmt.text.tokenizer import Tokenizer, normalise
from nmt.text.verdict import USELESS, is_useless

_SOURCES_COUNTED = 4096  # a bar estimates the tokens of any more from their characters


@dataclass(frozen=True)
class LoadedModel:
    """An engine, which works on ids, with the steps between those ids and ordinary text."""

    config: ModelConfig
    tokenizer: Tokenizer
    engine: Engine
    calibration: Calibration | None = None
    engine_name: str = "torch"  # for the record of a score

    @property
    def lexicon(self) -> HashedLexicon | None:
        return self.calibration.lexicon if self.calibration else None

    @property
    def search_limits(self) -> SearchLimits | None:
        return self.calibration.search_limits if self.calibration else None

    @property
    def warning_of_quality(self) -> str:
        """What must stand beside the work of a useless model. Otherwise it is empty."""
        quality = self.calibration and self.calibration.quality
        if not (quality and is_useless(quality.bleu, quality.chrf)):
            return ""
        return (
            f"By a rule of thumb, this model {USELESS}, flagged or not. "
            f"Its BLEU on its own validation set is {quality.bleu:.1f}."
        )

    def towards(self, source_lang: str | None, target_lang: str | None) -> "LoadedModel":
        """The model for one direction."""
        direction = self.config.direction(source_lang, target_lang)
        tags = tags_for(self.tokenizer, direction)
        checks = self.calibration
        return replace(
            self,
            config=self.config.towards(direction),
            engine=TaggedEngine(self.engine, tags) if any(tags) else self.engine,
            calibration=checks and checks.directions.get(name_of(direction), checks),
        )

    def with_defaults(self, options: Options) -> Options:
        return options.over(self.config.search, self.search_limits)

    @property
    def tags(self) -> Tags:
        """What the network reads before each source and each target."""
        return self.engine.tags if isinstance(self.engine, TaggedEngine) else NO_TAGS

    def encode_sources(self, texts: Iterable[str]) -> list[list[int]]:
        language = self.config.source_lang
        return self.tokenizer.for_sources.encode(self.preprocess(text, language) for text in texts)

    def lacks(self, text: str) -> bool:
        """Whether the model cannot both read and write this text in pieces that it has learnt."""
        text = self.preprocess(text, self.config.source_lang)
        return any(side.lacks(text) for side in {self.tokenizer, self.tokenizer.for_sources})

    def progress_bar(self, label: str, sources: Iterable[str]) -> AbstractContextManager[Bar]:
        """A bar that the engine fills as it translates these sources."""
        rest = iter(sources)
        sample = list(islice(rest, _SOURCES_COUNTED))
        tokens = sum(len(ids) + 1 for ids in self.tokenizer.for_sources.encode(sample))
        share = _characters(rest) / max(1, _characters(sample))
        return progress_bar(label, tokens * (1 + share), "source tokens")

    def encode_targets(self, texts: Iterable[str]) -> list[list[int]]:
        return self.tokenizer.encode(self.preprocess(t, self.config.target_lang) for t in texts)

    def preprocess(self, text: str, language: str) -> str:
        return preprocess(normalise(text), language, self.config.preprocessing)

    def decode(self, ids: Sequence[int]) -> str:
        if "\ufffd" in (text := self.tokenizer.decode(ids)):  # at the length cap, or by CTranslate2
            text = self.tokenizer.decode(self.tokenizer.without_broken_characters(ids))
        return postprocess(text, self.config.target_lang, self.config.preprocessing)

    def score(
        self, sources: Iterable[list[int]], targets: Iterable[str], options: Options
    ) -> list[Hypothesis]:
        """Score given translations as search would have scored them."""
        pairs = list(zip(sources, self.encode_targets(targets), strict=True))
        totals = zip(pairs, map(sum, self.engine.score(pairs, options.batch_size)), strict=True)
        return [Hypothesis.scored(ids, total, options.length_penalty) for (_, ids), total in totals]


def _characters(lines: Iterable[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def check_length(ids: list[int], name: str, *, allow_empty: bool = True) -> None:
    """Translation cuts a long sentence into parts, but a given pair must stay whole."""
    if not (ids or allow_empty):
        raise UserError(f"{name} is empty.")
    if len(ids) > MAX_SEGMENT_TOKENS:
        raise UserError(
            f"{name} has {len(ids):,} tokens, over the limit of {MAX_SEGMENT_TOKENS:,}. "
            "Give one sentence."
        )
