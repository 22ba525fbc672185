"""Corpora that are fetched once, and then lie in the cache as plain aligned text."""

from pathlib import Path

from nmt.config.request import values_that
from nmt.config.section import Is
from nmt.config.settings import DataSettings
from nmt.corpus.downloads.hub import write_hub_corpus
from nmt.corpus.downloads.iwslt14 import write_iwslt14
from nmt.corpus.downloads.splits import DIRECTION, DownloadedCorpus, open_splits
from nmt.system.cache import Cache, digest
from nmt.system.errors import UserError


def downloaded_splits(settings: DataSettings, cache: Cache) -> dict[str, DownloadedCorpus]:
    """The splits that the download has. Both directions of a language pair share a download."""

    def build(folder: Path) -> None:
        if settings.hub:
            # The folder's name is stable, so that the next command resumes a broken download.
            unfinished = cache.build_root / f"unfinished-{digest(key)}"
            write_hub_corpus(folder, settings, unfinished)
        else:
            write_iwslt14(folder, settings)

    key = _cache_key(settings)
    folder = cache.folder("download", key, build)
    read_as = folder / DIRECTION
    if read_as.exists() and read_as.read_text(encoding="utf-8") != settings.source_lang:
        folder = cache.folder("download", [*key, settings.source_lang], build)
    splits = open_splits(folder, settings)
    if settings.test_on_valid:
        if "valid" not in splits:
            raise UserError("data.test_on_valid needs a download with a validation split.")
        splits["test"] = splits["valid"]
    return splits


def is_downloaded(settings: DataSettings, cache: Cache) -> bool:
    return cache.holds("download", _cache_key(settings))


def _cache_key(settings: DataSettings) -> list[object]:
    local = Path(settings.hub or settings.archive or "")
    files = [local] if local.is_file() else sorted(local.rglob("*")) if local.is_dir() else []
    # With sizes and times in the key, an edited local copy is read again.
    stamps = [(str(f), f.stat().st_size, f.stat().st_mtime) for f in files if f.is_file()]
    languages = sorted([settings.source_lang, settings.target_lang])
    reading = [{"column_langs": settings.column_langs, "encoding": settings.encoding}]
    key = [values_that(settings, "data", Is.DOWNLOAD_KEY), languages, stamps]
    # An archive that was let in without a checksum must not serve a run that asks for one.
    return [*key, *(reading if settings.hub else [{"sha256": settings.archive_sha256}])]
