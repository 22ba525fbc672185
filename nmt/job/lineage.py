"""What a model has seen, with all its parents and teachers. This needs no torch.

A run keeps a record of that. For a run without one, its corpus is cleaned again, if its files are
still there and unchanged. A model directory outside a run tells nothing.
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from nmt.config.settings import DataSettings, Settings
from nmt.corpus.directions import filled, name_of
from nmt.corpus.overlap import ScoredSet, SeenText, sentence_hashes
from nmt.corpus.text_store import TextStore
from nmt.job.preparation import (
    Prepared,
    awaits_download,
    clean_corpus,
    find_files,
)
from nmt.store.finding import find_model_folder
from nmt.store.model_config import CONFIG, WEIGHTS, ModelConfig
from nmt.store.pretrained.importing import is_pretrained
from nmt.store.run_dir import RunDir
from nmt.store.seen_text import read_seen
from nmt.system.checksums import checksum_of
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import as_typed, real_path
from nmt.system.text_file import TextFile

_UNKNOWN = SeenText(is_complete=False)


def seen_by(model: Path) -> SeenText:
    """What the model at this path has seen, as far as that can be known."""
    return _seen_by(find_model_folder(model), ())


def seen_by_parents(settings: Settings) -> SeenText:
    """What a new run's parent and teachers have seen."""
    parts = []
    for path in _parents(settings):
        parts.append(seen := seen_by(path))
        if is_pretrained(path):
            log.info(f"{as_typed(path)} may have seen any public text, so also a public test set.")
        elif not seen.is_complete:
            log.warning(
                f"Not all that {path} trained on is known, so it may have seen this run's "
                "validation and test sets. Only its run directory, with its corpus, can tell."
            )
    return SeenText.joined(parts)


def seen_in_run(prepared: Prepared) -> SeenText:
    """What a run itself trains and is scored on."""
    directions = prepared.directions
    monolingual = sentence_hashes(chain.from_iterable(d.monolingual for d in directions))
    parts = [_seen_in_text(d.text, d.settings) for d in directions]
    return SeenText.joined([*parts, SeenText(np.unique(monolingual))])


def inherited_by(run: RunDir, visited: tuple[Path, ...] = ()) -> SeenText:
    """What a started run's parent and teachers have seen."""
    if stored := read_seen(run.seen_by_parents):
        return stored
    settings = run.read_settings()
    copies = [run.parent] * bool(settings.train.init_from) + run.teachers(settings)
    parts = []
    for original, copy in zip(_parents(settings), copies, strict=True):
        try:
            folder = find_model_folder(original)
            is_same = checksum_of(folder / WEIGHTS) == checksum_of(copy / WEIGHTS)
        except (UserError, OSError):
            is_same = False
        parts.append(_seen_by(folder, visited) if is_same else _UNKNOWN)
    return SeenText.joined(parts)


def stored_inheritance(run: RunDir) -> SeenText:
    """What a run's parents had seen when it started. That decides which pairs it holds out."""
    origin = run.read_origin()
    inherited = read_seen(run.seen_by_parents) or SeenText()
    if origin.inherited not in (None, inherited.fingerprint):
        raise UserError(
            f"{run.seen_by_parents} is missing or was replaced, so the run would hold out other "
            "pairs than before. Restore it, or set run_dir to start a new run."
        )
    return inherited


def _parents(settings: Settings) -> list[Path]:
    return [Path(name) for name in (settings.train.init_from, *settings.train.teacher) if name]


def _seen_by(folder: Path, visited: tuple[Path, ...]) -> SeenText:
    folder = real_path(folder)
    run = RunDir(folder.parent)
    if folder != run.model or not run.is_started or folder in visited:
        return _UNKNOWN
    if stored := read_seen(run.seen):
        return stored
    try:
        of_this_run = _cleaned_again(run)
    except UserError:  # its corpus has gone, or can no longer be read
        of_this_run = None
    of_this_run = of_this_run or SeenText(sets=list(_test_sets(run)), is_complete=False)
    return SeenText.joined([of_this_run, inherited_by(run, (*visited, folder))])


def _cleaned_again(run: RunDir) -> SeenText | None:
    data = run.read_settings().data
    if awaits_download(data) or _names_a_pipe(data) or run.read_origin().pairs_may_differ:
        return None
    with find_files(data, stored_inheritance(run), dry_run=True) as files:
        if files.fingerprints != run.read_origin().corpus:
            return None
        log.info(f"Finding out what {run.path} was trained on.")
        texts = zip(clean_corpus(files), files.directions, strict=True)
        parts = [_seen_in_text(text, direction.settings) for text, direction in texts]
    targets = (target for part in run.read_synthetic() for _, target in part.pairs)
    monolingual = sentence_hashes(targets if data.monolingual else [])
    return SeenText.joined([*parts, SeenText(np.unique(monolingual))])


def _seen_in_text(text: TextStore, data: DataSettings) -> SeenText:
    (direction,) = data.directions
    sets = [
        ScoredSet(direction=direction, split=split, pairs=text.evaluation_pairs(split))
        for split in ("valid", "test")
    ]
    with text.progress_bar("Recording which sentences the model sees"):
        hashes = sentence_hashes(chain.from_iterable(text.training_pairs()))
    return SeenText(np.unique(hashes), sets)


def _names_a_pipe(data: DataSettings) -> bool:
    """Its text has been read, and opening it again would wait for ever."""
    names = [*data.train, *data.valid, *data.test, *data.monolingual]
    paths = (Path(filled(name, direction)) for name in names for direction in data.directions)
    return any(path.exists() and not (path.is_file() or path.is_dir()) for path in paths)


def _test_sets(run: RunDir) -> Iterator[ScoredSet]:
    config = ModelConfig.read(run.model / CONFIG)
    for direction in config.all_directions:
        sources, references, _ = run.test_files(name_of(direction) if config.directions else None)
        if sources.exists() and references.exists():
            pairs = list(zip(TextFile(sources), TextFile(references), strict=False))
            yield ScoredSet(direction=direction, split="test", pairs=pairs)
