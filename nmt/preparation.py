"""From the user's files to a tokenizer and ids in the cache. This needs no torch."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nmt import recipe
from nmt.config.settings import DataSettings, Settings
from nmt.data.cache import Cache, cache_root, digest
from nmt.data.corpus import Corpus, find_corpus
from nmt.data.downloads import downloaded_splits, is_downloaded
from nmt.data.dropped import DROPPED_FILE
from nmt.data.id_store import EncodedPairs, write_id_store
from nmt.data.report import report_corpus
from nmt.data.text_store import TextStore, write_text_store
from nmt.tokenizer import Tokenizer

log = logging.getLogger(__name__)

_TEXT_SETTINGS = {
    "source_lang",
    "target_lang",
    "column_langs",
    "encoding",
    "max_length_ratio",
    "drop_duplicates",
    "preprocessing",
}


@dataclass(frozen=True)
class SourceFiles:
    corpora: dict[str, list[Corpus]]  # by split
    fingerprints: dict[str, str]  # of what each split holds, wherever its files lie
    cache: Cache


@dataclass(frozen=True)
class Prepared:
    text: TextStore
    tokenizer: Tokenizer
    ids_folder: Path
    train: EncodedPairs
    vocab_limit: int
    valid_pairs: int


@contextmanager
def found_files(settings: DataSettings, *, dry_run: bool = False) -> Iterator[SourceFiles]:
    """A dry run reads the cache, and builds what that lacks in a folder that it then removes."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        corpora = {
            split: [find_corpus(name, f"data.{split}", settings, Path(scratch)) for name in names]
            for split, names in settings.model_dump(include={"train", "valid", "test"}).items()
        }
        root = cache_root(settings.cache_dir)
        cache = Cache(root, Path(scratch) if dry_run else root)
        if settings.is_download:
            for split, corpus in downloaded_splits(settings, cache).items():
                corpora[split] = corpora[split] or [corpus]
        fingerprints = {
            split: digest([corpus.digests() for corpus in each]) for split, each in corpora.items()
        }
        yield SourceFiles(corpora, fingerprints, cache)


def awaits_download(settings: DataSettings) -> bool:
    root = cache_root(settings.cache_dir)
    return settings.is_download and not is_downloaded(settings, Cache(root, root))


def prepare_corpus(
    files: SourceFiles, settings: Settings, tokenizer: Tokenizer | None = None
) -> Prepared:
    """Clean, learn a tokenizer unless a run brings its own, and encode."""
    text = _clean(files, settings.data)
    limit = settings.tokenizer.vocab_size or recipe.vocab_size(text.summary)
    tokenizer = tokenizer or _learn_tokenizer(files.cache, text, limit)
    shrunk = f", shrunk from {limit:,} to fit the corpus" if len(tokenizer) < limit else ""
    log.info(f"Vocabulary: {len(tokenizer):,} pieces{shrunk}.")
    ids_folder = _encode(files.cache, text, tokenizer, settings.data.max_tokens)
    train = EncodedPairs.open(ids_folder)

    is_kept = ids_folder.parent == files.cache.root  # a dry run's is not
    report_corpus(
        files.corpora, text, train, ids_folder / DROPPED_FILE if is_kept else None, settings.data
    )
    valid_pairs = len(text.evaluation_pairs("valid"))
    return Prepared(text, tokenizer, ids_folder, train, limit, valid_pairs)


def _clean(files: SourceFiles, settings: DataSettings) -> TextStore:
    def build(folder: Path) -> None:
        log.info("Reading and cleaning the corpus.")
        write_text_store(folder, files.corpora, settings)

    inputs = [files.fingerprints, settings.model_dump(include=_TEXT_SETTINGS)]
    return TextStore(files.cache.folder("text", inputs, build))


def _learn_tokenizer(cache: Cache, text: TextStore, limit: int) -> Tokenizer:
    def build(folder: Path) -> None:
        log.info("Learning the tokenizer.")
        learnt = Tokenizer.learn(text.sample_sentences(), limit)
        (folder / "tokenizer.model").write_bytes(learnt.model)

    folder = cache.folder("tokenizer", [text.folder.name, limit], build)
    return Tokenizer.load(folder / "tokenizer.model")


def _encode(cache: Cache, text: TextStore, tokenizer: Tokenizer, max_tokens: int) -> Path:
    def build(folder: Path) -> None:
        log.info("Encoding the corpus.")
        shutil.copyfile(text.folder / DROPPED_FILE, folder / DROPPED_FILE)
        write_id_store(folder, text, tokenizer, max_tokens)

    inputs = [text.folder.name, tokenizer.model.hex(), max_tokens]
    return cache.folder("ids", inputs, build)
