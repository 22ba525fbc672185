"""Keeping each direction's validation and test sentences out of all the others' training text."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain, compress
from pathlib import Path

import numpy as np

from nmt.config.settings import DataSettings
from nmt.corpus import cleaning
from nmt.corpus.cleaning import open_drop_log
from nmt.corpus.pairs import Languages
from nmt.corpus.text_store import (
    EVALUATION_SPLITS,
    TextStore,
    kept_sizes,
    stored_lines,
    write_training_text,
)
from nmt.system.files import write_json
from nmt.text.moses import preprocess
from nmt.text.tokenizer import normalise


def scored_groups(text: TextStore, settings: DataSettings) -> Iterator[int]:
    """The groups of the validation and test sentences, preprocessed like the training text."""
    for pair in chain.from_iterable(map(text.evaluation_pairs, EVALUATION_SPLITS)):
        for side, language in zip(map(normalise, pair), Languages.of(settings).both, strict=True):
            if side:
                yield cleaning.group_of(preprocess(side, language, settings.preprocessing))


def write_without(folder: Path, text: TextStore, groups: Sequence[int]) -> None:
    """Copy a store, without the training pairs that have a side in one of these groups."""
    for path in text.folder.iterdir():
        if path.name != "train.tsv":
            shutil.copyfile(path, folder / path.name)
    held_out = set(groups)
    is_free = (held_out.isdisjoint(map(cleaning.group_of, pair)) for pair in text.training_pairs())
    kept = np.fromiter(is_free, bool)
    with open_drop_log(folder) as dropped:
        dropped.add_pairs(cleaning.HELD_OUT_IN_A_DIRECTION, compress(text.training_pairs(), ~kept))
    write_training_text(
        folder / "train.tsv", compress(stored_lines(text.folder / "train.tsv"), kept)
    )
    summary = replace(
        text.summary,
        dropped=text.summary.dropped | dropped.counts,
        corpus_sizes=kept_sizes(text.summary.corpus_sizes, kept),
        overlap=text.summary.overlap | {f"{split} in train": 0 for split in EVALUATION_SPLITS},
    )
    write_json(folder / "summary.json", asdict(summary))
