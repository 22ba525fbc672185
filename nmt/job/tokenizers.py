"""A run's tokenizer: learnt from the corpus, the user's own, or a parent's with new pieces."""

from collections.abc import Mapping
from pathlib import Path

from nmt.config.settings import Direction, Settings
from nmt.corpus.text_store import TextStore
from nmt.job.vocabulary import vocab_size
from nmt.job.vocabulary_growth import extended
from nmt.store.model_config import ModelConfig
from nmt.system.cache import Cache
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.progress_bar import progress_bar
from nmt.text.tags import NO_TAGS, tags_for
from nmt.text.tokenizer import SYNTHETIC_TAG, Tokenizer, target_tag

_TOKENIZER_VERSION = 3  # raise it when the same input gives another tokenizer
# The characters from which the tokenizer is learnt
_SAMPLE_PER_PIECE = 3200
_LEAST_SAMPLE = 30_000_000
_MOST_SAMPLE = 100_000_000


def tokenizer_for(
    by_direction: Mapping[Direction, TextStore],
    settings: Settings,
    cache: Cache,
    tokenizer: Tokenizer | None,
    parent: ModelConfig | None,
) -> tuple[Tokenizer, int]:
    """The tokenizer, and the `tokenizer.vocab_size` that gives it. A `parent`'s is extended."""
    texts = list(by_direction.values())
    is_learnt = not (tokenizer or settings.tokenizer.path)
    limit = settings.tokenizer.vocab_size or 0
    if is_learnt and not limit:
        limit = vocab_size(settings, [text.summary for text in texts])
    tokenizer = tokenizer or _new_tokenizer(cache, texts, limit, settings)
    if parent:
        tokenizer = extended(tokenizer, parent, by_direction, settings)
    _check_tokenizer(tokenizer, list(by_direction), settings)
    shrunk = f", shrunk from {limit:,} to fit the corpus" * (is_learnt and len(tokenizer) < limit)
    log.info(f"Vocabulary: {len(tokenizer):,} pieces{shrunk}.")
    return tokenizer, limit if limit and not settings.tokenizer.path else len(tokenizer)


def _new_tokenizer(
    cache: Cache, texts: list[TextStore], limit: int, settings: Settings
) -> Tokenizer:
    data = settings.data
    path = settings.tokenizer.path
    languages = data.targets if len(data.targets) > 1 else []
    if data.monolingual and len(data.sources) > 1:  # the reverse model writes those
        languages = list(dict.fromkeys(languages + data.sources))
    tags = [*map(target_tag, languages), *[SYNTHETIC_TAG] * bool(data.monolingual)]

    def build(folder: Path) -> None:
        log.info("Learning the tokenizer.")
        characters = min(max(_SAMPLE_PER_PIECE * limit, _LEAST_SAMPLE), _MOST_SAMPLE) / len(texts)
        sentences = (
            side for text in texts for pair in text.sample_pairs(characters) for side in pair
        )
        with progress_bar("Learning the tokenizer"):
            learnt = Tokenizer.learn(sentences, limit - len(tags))
        (folder / "tokenizer.model").write_bytes(learnt.model)

    if not path:
        folder = cache.folder(
            "tokenizer",
            [*(t.folder.name for t in texts), limit - len(tags), _TOKENIZER_VERSION],
            build,
        )
        return Tokenizer.load(folder / "tokenizer.model").with_tags(tags)
    tokenizer = Tokenizer.adopt(Path(path)).with_tags(tags)
    if (most := settings.tokenizer.vocab_size) and most < len(tokenizer):
        raise UserError(
            f"tokenizer.vocab_size is {most}, but {path} needs {len(tokenizer)} pieces. "
            "Set tokenizer.vocab_size=null."
        )
    return tokenizer


def _check_tokenizer(tokenizer: Tokenizer, directions: list[Direction], settings: Settings) -> None:
    """The user's own tokenizer, or a parent's, may lack what the run needs."""
    if settings.tokenizer.dropout and not tokenizer.merge_scores():
        owner = settings.tokenizer.path or "the parent's tokenizer"
        raise UserError(f"tokenizer.dropout needs a BPE model, and {owner} is of another kind.")
    sources, targets = zip(*directions, strict=True)
    for_targets = "Leave out tokenizer.vocab_size and train.teacher, or fine-tune on one target."
    sides = {for_targets: set(targets)}
    if settings.data.monolingual:
        sides["Back-translation needs them. Leave out data.monolingual."] = set(sources)
    for remedy, languages in sides.items():
        tags = {tags_for(tokenizer, ("", code)) for code in languages} - {NO_TAGS}
        if len(languages) > max(1, len(tags)):
            raise UserError(
                f"the parent model has no tags that tell {' and '.join(sorted(languages))} apart. "
                + remedy
            )
