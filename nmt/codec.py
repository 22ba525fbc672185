"""Between people's text and one model's ids: its preprocessing, and its tokenizer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.errors import UserError
from nmt.model_config import ModelConfig
from nmt.moses import postprocess, preprocess
from nmt.tokenizer import Tokenizer, normalise


@dataclass(frozen=True)
class Codec:
    config: ModelConfig
    tokenizer: Tokenizer

    def source_ids(self, texts: Iterable[str]) -> list[list[int]]:
        language = self.config.source_lang
        return self.tokenizer.encode(self.preprocessed(text, language) for text in texts)

    def target_ids(self, texts: Iterable[str]) -> list[list[int]]:
        language = self.config.target_lang
        return self.tokenizer.encode(self.preprocessed(text, language) for text in texts)

    def target_text(self, ids: Sequence[int]) -> str:
        config = self.config
        return postprocess(self.tokenizer.decode(ids), config.target_lang, config.preprocessing)

    def preprocessed(self, text: str, language: str) -> str:
        return preprocess(normalise(text), language, self.config.preprocessing)


def check_fits(ids: Sequence[int], name: str) -> None:
    """Translation can cut a long sentence into parts, but a given pair must stay whole."""
    if len(ids) > MAX_SEGMENT_TOKENS:
        raise UserError(
            f"{name} has {len(ids):,} tokens, over the limit of {MAX_SEGMENT_TOKENS:,}. "
            "Give one sentence."
        )
