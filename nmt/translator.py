"""Text in, text out. Validation, the final test and the commands all translate through here."""

import logging
from collections.abc import Sequence

from nmt.config.settings import MAX_SEGMENT_TOKENS, SearchSettings
from nmt.engines.interface import Engine
from nmt.errors import RunError
from nmt.model_config import ModelConfig
from nmt.moses import postprocess, preprocess
from nmt.sentences import cut_between_words, join_sentences, split_sentences
from nmt.tokenizer import Tokenizer, normalise

log = logging.getLogger(__name__)


class Translator:
    def __init__(self, config: ModelConfig, tokenizer: Tokenizer, engine: Engine) -> None:
        self.config = config
        self.tokenizer = tokenizer
        self.engine = engine

    def translate(
        self,
        lines: Sequence[str],
        *,
        search: SearchSettings | None = None,
        batch_size: int | None = None,
        split: bool = True,
    ) -> list[str]:
        """One translation for each line, in order. A blank line gives an empty one."""
        owners, segments = self._segments(lines, split)
        found = self.engine.search(segments, search or self.config.search, batch_size)
        parts: list[list[str]] = [[] for _ in lines]
        for owner, hypotheses in zip(owners, found, strict=True):
            if not hypotheses:
                raise RunError("the model's scores are not numbers. Try precision fp32.")
            text = self.tokenizer.decode(hypotheses[0].ids)
            parts[owner].append(
                postprocess(text, self.config.target_lang, self.config.preprocessing)
            )
        return [join_sentences(sentences, self.config.target_lang) for sentences in parts]

    def _segments(self, lines: Sequence[str], split: bool) -> tuple[list[int], list[list[int]]]:
        """The ids to translate, and for each segment the index of its line."""
        sentences = [
            (index, sentence)
            for index, line in enumerate(lines)
            for sentence in (split_sentences(line, self.config.source_lang) if split else [line])
        ]
        owners, segments = [], []
        encoded = self.tokenizer.encode(
            preprocess(normalise(sentence), self.config.source_lang, self.config.preprocessing)
            for _, sentence in sentences
        )
        for (index, sentence), ids in zip(sentences, encoded, strict=True):
            if len(ids) > MAX_SEGMENT_TOKENS:
                log.warning(
                    f"A segment of {len(ids):,} tokens is over the limit of "
                    f"{MAX_SEGMENT_TOKENS:,}, so it is cut between words: {sentence[:40]}..."
                )
            for segment in cut_between_words(ids, MAX_SEGMENT_TOKENS, self.tokenizer):
                owners.append(index)
                segments.append(segment)
        return owners, segments
