"""The first stage: from the user's files to a tokenizer and ids in the cache. It needs no torch."""

import math
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from nmt.config.request import values_that
from nmt.config.section import Is
from nmt.config.settings import DataSettings, Settings
from nmt.data.cache import Cache, cache_root, digest
from nmt.data.corpus import Corpus, find_corpus
from nmt.data.downloads import downloaded_splits, is_downloaded
from nmt.data.id_store import EncodedPairs, write_id_store
from nmt.data.pairs import DROPPED_FILE, Languages, Pair
from nmt.data.preparation import write_text_store
from nmt.data.report import report_corpus
from nmt.data.text_store import TextStore
from nmt.job import recipe
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.text.lexicon import Lexicon
from nmt.text.tokenizer import Tokenizer

_LEXICON_PAIRS = 1_000_000


@dataclass(frozen=True)
class CorpusFiles:
    corpora: dict[str, list[Corpus]]  # by split
    fingerprints: dict[str, str]  # a hash of each split's content, whatever its files' paths
    cache: Cache
    is_old_run: bool  # one that started before the readers were corrected


@dataclass(frozen=True)
class Prepared:
    text: TextStore
    tokenizer: Tokenizer
    ids_folder: Path
    train: EncodedPairs
    vocab_limit: int
    valid: list[Pair]

    @cached_property
    def lexicon(self) -> Lexicon:
        """Counted on first use. In a large corpus, it counts evenly spread pairs."""
        step = math.ceil(sum(self.text.summary.corpus_sizes) / _LEXICON_PAIRS)
        return Lexicon.of(islice(self.text.training_pairs(), 0, None, step))


@contextmanager
def find_files(
    settings: DataSettings, *, dry_run: bool = False, is_old_run: bool = False
) -> Iterator[CorpusFiles]:
    """Find or download the corpora. In a dry run, new cache entries go to a temporary folder."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        reading = Languages.of(settings), settings.encoding, Path(scratch)
        corpora = {
            split: [find_corpus(n, f"data.{split}", *reading) for n in getattr(settings, split)]
            for split in ("train", "valid", "test")
        }
        root = cache_root(settings.cache_dir)
        cache = Cache(root, Path(scratch) if dry_run else root)
        if settings.is_download:
            for split, corpus in downloaded_splits(settings, cache, is_old_run).items():
                corpora[split] = corpora[split] or [corpus]
        fingerprints = {
            split: digest([corpus.digests() for corpus in each]) for split, each in corpora.items()
        }
        if settings.train_only:
            fingerprints["train"] = digest([fingerprints["train"], settings.is_train_only])
        yield CorpusFiles(corpora, fingerprints, cache, is_old_run)


def awaits_download(settings: DataSettings) -> bool:
    root = cache_root(settings.cache_dir)
    return settings.is_download and not is_downloaded(settings, Cache(root, root))


def prepare_corpus(
    files: CorpusFiles, settings: Settings, tokenizer: Tokenizer | None = None
) -> Prepared:
    """Clean the text, learn a tokenizer unless one is given, and encode the text."""
    text = _clean(files, settings.data)
    limit = settings.tokenizer.vocab_size or recipe.vocab_size(text.summary)
    tokenizer = tokenizer or _learn_tokenizer(files.cache, text, limit)
    shrunk = f", shrunk from {limit:,} to fit the corpus" if len(tokenizer) < limit else ""
    log.info(f"Vocabulary: {len(tokenizer):,} pieces{shrunk}.")
    ids_folder = _encode(files.cache, text, tokenizer, settings.data.max_tokens)
    train = EncodedPairs.open(ids_folder)

    is_dry_run = ids_folder.parent != files.cache.root
    drops = None if is_dry_run else ids_folder / DROPPED_FILE
    report_corpus(files.corpora, text, train, drops, settings.data)
    return Prepared(text, tokenizer, ids_folder, train, limit, text.evaluation_pairs("valid"))


def _clean(files: CorpusFiles, settings: DataSettings) -> TextStore:
    def build(folder: Path) -> None:
        log.info("Reading and cleaning the corpus.")
        write_text_store(folder, files.corpora, settings)

    cleaning = values_that(settings, "data", Is.CLEANING_KEY)
    inputs = [files.fingerprints, cleaning]
    languages = [corpus.languages for each in files.corpora.values() for corpus in each]
    if any(each != Languages.of(settings) for each in languages):  # else the settings name them
        inputs.append({"languages": languages})
    # The first readers' entries have no such key, so only their own runs find them.
    old_inputs = [inputs[0], {k: v for k, v in cleaning.items() if k != "drop_misaligned"}]
    if files.is_old_run and (old := files.cache.find("text", old_inputs)):
        text = TextStore(old)  # it has no checksums, so at least its pairs are counted
        if sum(1 for _ in text.training_pairs()) == sum(text.summary.corpus_sizes):
            return text
    text = TextStore(files.cache.folder("text", inputs, build))
    for split, summaries in text.corpora.items() if files.is_old_run else ():
        for corpus, summary in zip(files.corpora[split], summaries, strict=True):
            if summary.corrections:
                raise UserError(
                    f"this run cannot resume. An earlier nmt misread {corpus}, and its pairs are "
                    f"no longer in the cache. Now {summary.corrections[0]}. The run's model is "
                    "untouched: fine-tune it with train.init_from, or set run_dir to start anew."
                )
    return text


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

    inputs = [text.folder.name, tokenizer.model.hex(), max_tokens, "with checksums"]
    return cache.folder("ids", inputs, build)
