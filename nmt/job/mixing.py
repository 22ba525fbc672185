"""What the loader draws from: each direction's pairs, their shares, and their transforms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from nmt.config.settings import DataSettings, Direction, Settings
from nmt.corpus.pairs import Languages, Pair
from nmt.data.augmentation import Augmenter
from nmt.data.id_store import EncodedPairs, Transform
from nmt.data.transforms import BpeDropout, ByCorpus, Tagging
from nmt.job.preparation import Prepared
from nmt.text.tags import Tags, tags_for
from nmt.text.tokenizer import SYNTHETIC_TAG, Tokenizer

# The real pairs are repeated, so that synthetic ones make at most this share of a direction.
MOST_SYNTHETIC = 0.6


@dataclass(frozen=True)
class Mix:
    """All that a training process needs to open the same pairs. It is sent to each process."""

    data: DataSettings  # from which another machine can fill its own cache
    tokenizer: Tokenizer
    ids_folders: list[Path]
    valid: dict[Direction, list[Pair]]
    weights: list[float] | None
    transform: Transform | None
    synthetic: list[EncodedPairs] = field(default_factory=list)
    is_reversed: bool = False

    def open(self) -> EncodedPairs:
        real = EncodedPairs.joined([*map(EncodedPairs.open, self.ids_folders), *self.synthetic])
        return real.reversed() if self.is_reversed else real


def mix_of(
    prepared: Prepared,
    settings: Settings,
    synthetic: Sequence[EncodedPairs] = (),
    *,
    reversing: DataSettings | None = None,
) -> Mix:
    """`synthetic` has one entry for each direction, or none.

    For a reverse model, `settings` are its own, and `reversing` is the forward run's data.
    """
    tokenizer = prepared.tokenizer.reversed() if reversing else prepared.tokenizer
    order = -1 if reversing else 1
    rate = settings.tokenizer.dropout
    dropout: list[Transform] = [BpeDropout(tokenizer, rate)] if rate else []
    real = list[list[Transform]]()
    made = list[list[Transform]]()
    valid = {}
    for direction in prepared.directions:
        source, target = direction.languages[::order]
        valid[source, target] = [(pair[::order][0], pair[::order][1]) for pair in direction.valid]
        tags = tags_for(tokenizer, (source, target))
        augment: list[Transform] = []
        if settings.train.augment:
            corpus = direction.train, tokenizer, direction.lexicon, Languages.of(direction.settings)
            augment = [Augmenter(*corpus, settings.data.max_tokens)]
        real.append([*augment, *dropout, *_tagging(tags)])
        back_translated = [*dropout, *_tagging(tags, tokenizer.tag_id(SYNTHETIC_TAG))]
        made.append(back_translated if settings.data.monolingual else real[-1])
    sizes = [*(len(direction.train) for direction in prepared.directions), *map(len, synthetic)]
    transforms = (real + made)[: len(sizes)]
    return Mix(
        data=reversing or settings.data,
        tokenizer=tokenizer,
        ids_folders=[direction.ids_folder for direction in prepared.directions],
        valid=valid,
        weights=_weights(prepared, settings.data.temperature, synthetic),
        transform=ByCorpus(sizes, transforms) if any(transforms) else None,
        synthetic=list(synthetic),
        is_reversed=bool(reversing),
    )


def _tagging(tags: Tags, extra: int | None = None) -> list[Transform]:
    source = tags.source if extra is None else (*tags.source, extra)
    return [Tagging(source, tags.target)] if source or tags.target else []


def _weights(
    prepared: Prepared, temperature: float, synthetic: Sequence[EncodedPairs]
) -> list[float] | None:
    """Each corpus's share. A direction's share is its size to the power of 1 / temperature."""
    if len(prepared.directions) == 1 and not synthetic:
        return prepared.directions[0].settings.weights
    real = []
    made = []
    for direction, made_pairs in zip_longest(prepared.directions, synthetic):
        count = len(made_pairs or ())
        within = direction.settings.weights or direction.train.corpus_sizes
        size = len(direction.train) + count
        share = size ** (1 / temperature)
        of_synthetic = min(count / size, MOST_SYNTHETIC)
        real += [share * (1 - of_synthetic) * weight / sum(within) for weight in within]
        if made_pairs is not None:  # a teacher's translations come in the corpora of their sources
            parts = within if len(made_pairs.corpus_sizes) > 1 else [1]
            made += [
                share * of_synthetic * weight / sum(parts) * bool(pairs)
                for weight, pairs in zip(parts, made_pairs.corpus_sizes, strict=True)
            ]
    return real + made
