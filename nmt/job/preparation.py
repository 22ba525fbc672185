"""Preparing a corpus: cleaning its text, and encoding it."""

import math
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

from nmt.config.request import values_that
from nmt.config.section import Is
from nmt.config.settings import DataSettings, Direction, Settings
from nmt.corpus import monolingual
from nmt.corpus.across_directions import scored_groups, write_without
from nmt.corpus.cleaning import group_of
from nmt.corpus.directions import SPLITS, DirectionFiles, find_directions, name_of, settings_for
from nmt.corpus.downloads import downloaded_splits, is_downloaded
from nmt.corpus.overlap import SeenText, columns_of
from nmt.corpus.pairs import DROPPED_FILE, Languages, Pair
from nmt.corpus.preparation import write_text_store
from nmt.corpus.report import TokenCounts, report_corpus
from nmt.corpus.test_sets import TestText
from nmt.corpus.text_store import EVALUATION_SPLITS, TextStore
from nmt.data.id_store import EncodedPairs, write_id_store
from nmt.job.tokenizers import tokenizer_for
from nmt.store.model_config import ModelConfig
from nmt.system.cache import Cache, cache_root, digest
from nmt.system.checksums import checksum_of
from nmt.system.console import log, only_errors
from nmt.system.errors import UserError
from nmt.text.lexicon import Lexicon
from nmt.text.tokenizer import Tokenizer, normalise

_IDS_VERSION = 2  # raise it when the same input gives other ids
_LEXICON_PAIRS = 1_000_000
_MONOLINGUAL_LINES_PER_PAIR = 20
_MOST_MONOLINGUAL_LINES = 2_000_000  # in each direction


@dataclass(frozen=True)
class CorpusFiles:
    directions: list[DirectionFiles]
    cache: Cache
    inherited: SeenText  # by the run's parent and teachers

    @cached_property
    def fingerprints_by_direction(self) -> list[dict[str, str]]:
        return list(map(_fingerprints, self.directions))

    @property
    def fingerprints(self) -> dict[str, str]:
        """A hash of each split's content, whatever its files' paths."""
        every = self.fingerprints_by_direction
        if len(every) == 1:
            return every[0]
        return {key: digest([hashes.get(key) for hashes in every]) for key in chain(*every)}


@dataclass(frozen=True)
class PreparedDirection:
    settings: DataSettings
    text: TextStore
    ids_folder: Path
    test_names: Sequence[str] = ()
    monolingual: list[str] = field(default_factory=list)

    @property
    def languages(self) -> Direction:
        return Languages.of(self.settings).both

    @cached_property
    def train(self) -> EncodedPairs:
        return EncodedPairs.open(self.ids_folder)

    @cached_property
    def valid(self) -> list[Pair]:
        """Each source with its first reference."""
        sources, references, *_ = columns_of(self.text.evaluation_pairs("valid"))
        return list(zip(sources, references, strict=True))

    @property
    def test(self) -> TestText:
        text = self.text
        sizes = zip(self.test_names, text.corpora["test"], strict=False)  # a download has no name
        return TestText(
            text.evaluation_pairs("test"),
            {name: summary.pairs for name, summary in sizes if summary.pairs},
            held_out="test" in text.summary.held_out,
            inherited=self.is_inherited("test"),
        )

    def token_counts(self) -> TokenCounts:
        train = self.train
        weights = self.settings.weights
        draws = train.draws(weights) if weights and len(train) else train.corpus_sizes
        return TokenCounts([train.source.lengths, train.target.lengths], train.corpus_sizes, draws)

    def is_inherited(self, split: str) -> bool:
        """Whether this set is a parent's or a teacher's."""
        if self.text.corpora[split] or split in self.text.summary.held_out:
            return False
        return split == "valid" or not self.settings.test_on_valid or self.is_inherited("valid")

    @cached_property
    def lexicon(self) -> Lexicon:
        """Counted on first use. In a large corpus, it counts evenly spread pairs."""
        with self.text.progress_bar("Counting the words"):
            return Lexicon.of(islice(self.text.training_pairs(), 0, None, self.lexicon_step))

    @property
    def lexicon_step(self) -> int:
        return math.ceil(sum(self.text.summary.corpus_sizes) / _LEXICON_PAIRS)


@dataclass(frozen=True)
class Prepared:
    directions: list[PreparedDirection]
    tokenizer: Tokenizer
    vocab_limit: int
    inherited: SeenText

    @property
    def text(self) -> TextStore:
        """The first direction's."""
        return self.directions[0].text

    @property
    def languages(self) -> list[Direction]:
        return [direction.languages for direction in self.directions]

    @cached_property
    def train(self) -> EncodedPairs:
        return EncodedPairs.joined([direction.train for direction in self.directions])


@contextmanager
def find_files(
    settings: DataSettings, inherited: SeenText | None = None, *, dry_run: bool = False
) -> Iterator[CorpusFiles]:
    """Find or download the corpora. In a dry run, new cache entries go to a temporary folder."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        directions = find_directions(settings, Path(scratch))
        root = cache_root(settings.cache_dir)
        cache = Cache(root, Path(scratch) if dry_run else root)
        files = CorpusFiles(directions, cache, inherited or SeenText())
        for direction in directions if settings.is_download else ():
            downloads = dict(downloaded_splits(direction.settings, cache))
            if settings.test_on_valid and direction.corpora["valid"]:
                downloads.pop("test", None)
            for split, corpus in downloads.items():
                direction.corpora[split] = direction.corpora[split] or [corpus]
        assert files.fingerprints  # taken now, while the copy of a pipe exists
        yield files


def _fingerprints(files: DirectionFiles) -> dict[str, str]:
    hashes = {
        split: digest([corpus.digests() for corpus in files.corpora[split]]) for split in SPLITS
    }
    if files.settings.train_only:
        hashes["train"] = digest([hashes["train"], files.settings.is_train_only])
    if files.monolingual:
        hashes["monolingual"] = digest([checksum_of(Path(file.path)) for file in files.monolingual])
    return hashes


def awaits_download(settings: DataSettings) -> bool:
    root = cache_root(settings.cache_dir)
    every = (settings_for(settings, direction) for direction in settings.directions)
    return settings.is_download and not all(is_downloaded(s, Cache(root, root)) for s in every)


def prepare_corpus(
    files: CorpusFiles,
    settings: Settings,
    tokenizer: Tokenizer | None = None,
    parent: ModelConfig | None = None,
    reported: set[str] | None = None,
) -> Prepared:
    """Clean the text, make a tokenizer unless one is given, and encode the text.

    The tokenizer of a `parent` is extended for the text. A sweep keeps in `reported` the corpora
    whose report it has shown.
    """
    reported = set() if reported is None else reported
    cache = files.cache
    texts = clean_corpus(files)
    languages = (Languages.of(direction.settings).both for direction in files.directions)
    by_direction = dict(zip(languages, texts, strict=True))
    tokenizer, limit = tokenizer_for(by_direction, settings, cache, tokenizer, parent)
    directions = []
    for direction_files, text in zip(files.directions, texts, strict=True):
        ids_folder = _encode(cache, text, tokenizer, settings.data.max_tokens)
        data = direction_files.settings
        direction = PreparedDirection(data, text, ids_folder, direction_files.test_names)
        directions.append(direction)
        key = repr([text.folder.name, data.max_tokens, data.weights])
        with nullcontext() if key not in reported else only_errors():
            _report(direction, direction_files, cache, is_alone=len(texts) == 1)
        reported.add(key)
    if settings.data.monolingual:
        directions = list(_with_monolingual(directions, files))
    return Prepared(directions, tokenizer, limit, files.inherited)


def _report(
    direction: PreparedDirection, files: DirectionFiles, cache: Cache, is_alone: bool
) -> None:
    if not is_alone:
        log.info(f"The direction {name_of(direction.languages)}:")
    folder = direction.ids_folder
    drops = folder / DROPPED_FILE if folder.parent == cache.root else None  # not in a dry run
    report_corpus(files.corpora, direction.text, direction.token_counts(), drops, files.settings)
    for split in filter(direction.is_inherited, EVALUATION_SPLITS):
        log.info(
            "Too little of data.train is new to the parent or teacher, so that model's own "
            f"{split} set is used. To use another, give data.{split}."
        )


def clean_corpus(files: CorpusFiles) -> list[TextStore]:
    """Each direction's cleaned text, with its validation and test sets."""
    cache = files.cache
    every = zip(files.directions, files.fingerprints_by_direction, strict=True)
    texts = [_clean(files, direction, fingerprints) for direction, fingerprints in every]
    if len(texts) > 1:
        owns = zip(texts, files.directions, strict=True)
        groups = sorted(
            {group for t, direction in owns for group in scored_groups(t, direction.settings)}
        )
        builds = {t.folder.name: partial(write_without, text=t, groups=groups) for t in texts}
        texts = [
            TextStore(cache.folder("text", [t.folder.name, groups], builds[t.folder.name]))
            for t in texts
        ]
    return texts


def _clean(
    files: CorpusFiles, direction: DirectionFiles, fingerprints: dict[str, str]
) -> TextStore:
    inherited = files.inherited

    def build(folder: Path) -> None:
        which = f" for {name_of(Languages.of(direction.settings).both)}" * (
            len(files.directions) > 1
        )
        log.info(f"Reading and cleaning the corpus{which}.")
        write_text_store(folder, direction.corpora, direction.settings, inherited)

    cleaning = values_that(direction.settings, "data", Is.CLEANING_KEY)
    inputs = [{split: fingerprints[split] for split in SPLITS}, cleaning]
    languages = [corpus.languages for of_split in direction.corpora.values() for corpus in of_split]
    if any(
        language != Languages.of(direction.settings) for language in languages
    ):  # else the settings name them
        inputs.append({"languages": [[*language.both, language.columns] for language in languages]})
    if not inherited.is_empty:
        inputs.append({"inherited": inherited.fingerprint})
    return TextStore(files.cache.folder("text", inputs, build))


def _encode(cache: Cache, text: TextStore, tokenizer: Tokenizer, max_tokens: int) -> Path:
    def build(folder: Path) -> None:
        log.info("Encoding the corpus.")
        shutil.copyfile(text.folder / DROPPED_FILE, folder / DROPPED_FILE)
        with text.progress_bar("Encoding"):
            write_id_store(folder, text, tokenizer, max_tokens)

    inputs = [text.folder.name, tokenizer.model.hex(), max_tokens, _IDS_VERSION]
    return cache.folder("ids", inputs, build)


def _with_monolingual(
    directions: list[PreparedDirection], files: CorpusFiles
) -> Iterator[PreparedDirection]:
    sets = [d.text.evaluation_pairs(split) for d in directions for split in EVALUATION_SPLITS]
    if directions[0].settings.drop_overlap:
        sets += [scored.pairs for scored in files.inherited.sets]
    excluded = {group_of(normalise(text)) for pairs in sets for text in chain(*columns_of(pairs))}
    for direction, direction_files in zip(directions, files.directions, strict=True):
        most = min(_MONOLINGUAL_LINES_PER_PAIR * len(direction.train), _MOST_MONOLINGUAL_LINES)
        lines, counts = monolingual.sample_lines(direction_files.monolingual, excluded, most)
        names = " and ".join(map(str, direction_files.monolingual))
        if direction_files.monolingual and not lines:
            raise UserError(f"data.monolingual: {names} has no line that is not held out.")
        if lines:
            log.info(
                f"Monolingual text for {name_of(direction.languages)}: {counts['read']:,} lines in "
                f"{names}. {counts[monolingual.HELD_OUT]:,} {monolingual.HELD_OUT}, and "
                f"{len(lines):,} different ones are kept."
            )
            monolingual.warn_if_source_language(lines, direction.languages)
        if lines and direction.settings.drop_noisy:
            lines = monolingual.without_noise(lines, direction.text, direction.languages[1])
        yield replace(direction, monolingual=lines)
