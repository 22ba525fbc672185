"""What a fine-tuning run adds to its parent's vocabulary: characters, pieces and tags."""

from collections import Counter
from collections.abc import Mapping, Sequence

from nmt.config.settings import Direction, Settings
from nmt.corpus.text_store import TextStore
from nmt.job.vocabulary import merges_for
from nmt.store.model_config import ANY_LANGUAGE, ModelConfig
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.text.extension import with_characters, with_merges
from nmt.text.languages import matching_language
from nmt.text.tags import with_tags_for
from nmt.text.tokenizer import Tokenizer

_SAMPLE_CHARACTERS = 10_000_000
_LEAST_USES = 5  # of a character that bytes can spell


def extended(
    tokenizer: Tokenizer,
    parent: ModelConfig,
    texts: Mapping[Direction, TextStore],
    settings: Settings,
) -> Tokenizer:
    """A frozen embedding could not learn new pieces, so it gets only tags."""
    grown = tokenizer if _freezes_an_embedding(settings) else _grown(tokenizer, parent, texts)
    larger = with_tags_for(grown, list(texts))
    if added := len(larger) - len(tokenizer):
        log.info(f"The parent's vocabulary gets {added:,} more pieces for this corpus.")
    if (limit := settings.tokenizer.vocab_size) and limit < len(larger):
        raise UserError(
            f"tokenizer.vocab_size is {limit}, but this corpus extends the parent's vocabulary "
            f"to {len(larger)} pieces. Leave it out, or set it to the parent's size."
        )
    return larger


def _freezes_an_embedding(settings: Settings) -> bool:
    if not (patterns := settings.train.freeze):
        return False
    from nmt.training.freezing import has_pattern

    names = getattr(settings.model, "embedding_names", ["embedding"])
    return any(has_pattern(f"{name}.weight", pattern) for name in names for pattern in patterns)


def _grown(
    tokenizer: Tokenizer, parent: ModelConfig, texts: Mapping[Direction, TextStore]
) -> Tokenizer:
    """A model of our own spells any character in bytes, so it grows only for a new language."""
    known = _known_languages(tokenizer, parent)
    is_new = {
        direction: [
            ANY_LANGUAGE not in codes and not matching_language(code, codes)
            for code, codes in zip(direction, known, strict=True)
        ]
        for direction in texts
    }
    has_new = any(map(any, is_new.values()))
    if tokenizer.imported or has_new:
        least = _LEAST_USES if tokenizer.has_bytes else 1
        counts = _characters(list(texts.values()))
        tokenizer = with_characters(tokenizer, *([c for c in n if n[c] >= least] for n in counts))
    if has_new:
        new: list[list[str]] = [[], []]
        old: list[list[str]] = [[], []]
        for direction, text in texts.items():
            for pair in text.sample_pairs(_SAMPLE_CHARACTERS / len(texts)):
                for side, sentence in enumerate(pair):
                    (new if is_new[direction][side] else old)[side].append(sentence)
        characters = sum(len(sentence) for side in new for sentence in side)
        tokenizer = with_merges(tokenizer, new, old, round(merges_for(characters) / 2))
    return tokenizer


def _known_languages(tokenizer: Tokenizer, parent: ModelConfig) -> Sequence[list[str]]:
    """Those for which each side has pieces."""
    sources, targets = parent.languages
    return (sources, targets) if tokenizer.for_sources is not tokenizer else [sources + targets] * 2


def _characters(texts: Sequence[TextStore]) -> list[Counter[str]]:
    """In how many sources, and in how many targets, each character occurs."""
    counts = [Counter[str](), Counter[str]()]
    for text in texts:
        with text.progress_bar("Counting the characters"):
            for source, target in text.training_pairs():
                counts[0].update(set(source))
                counts[1].update(set(target))
    return counts
