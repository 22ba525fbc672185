"""Translation sets on the Hugging Face Hub, or in a folder with a copy of their files.

`datasets` finds and fetches the files. It runs in a process of its own, because its settings are
global, and so that its memory is freed afterwards.
"""

import html
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count, permutations
from pathlib import Path
from typing import Any

import regex

from nmt.config.settings import DataSettings
from nmt.corpus.downloads import network
from nmt.corpus.downloads.splits import DIRECTION, SKIPPED, write_split
from nmt.corpus.pairs import Languages, Notice, Pair, Skip
from nmt.corpus.readers import format_of, read_table
from nmt.corpus.readers.headings import (
    columns_for,
    labelled_columns,
    language_columns,
    stated_columns,
)
from nmt.corpus.readers.records import record_pairs
from nmt.system.console import log
from nmt.system.errors import RunError, UserError
from nmt.system.files import remove, write_json
from nmt.system.text_file import TextFile
from nmt.system.workers import worker_pool

_HUB_ID = regex.compile(r"[\w][\w.-]*(/[\w][\w.-]*)?", regex.ASCII)
_ENTITY = regex.compile(r"&#?\w+;")
_HUB_SPLITS = {
    "train": ["train"],
    "valid": ["validation", "valid", "dev", "val"],
    "test": ["test", "devtest"],
}
# `datasets` would guess these files' types and quotes, so our own readers read them.
_OWN_FORMATS = (".tsv", ".csv")
_OFFLINE_REMEDY = "Without a network, copy the data set's files here and set data.hub=FOLDER."


def write_hub_corpus(folder: Path, settings: DataSettings, scratch: Path) -> None:
    name = str(settings.hub)
    attempts = count()
    if not (Path(name).is_dir() or _HUB_ID.fullmatch(name)):
        raise UserError(f"data.hub={name} is neither a folder nor an id such as wmt/wmt14.")
    log.info(f"Fetching {name}.")

    def fetch() -> None:
        for stale in folder.iterdir():
            remove(stale)
        reach_seconds = 0 if next(attempts) else network.REACH_SECONDS
        with worker_pool(1) as pool:
            pool.submit(_fetch, folder, settings, scratch, reach_seconds).result()

    network.with_retries(fetch, name)
    remove(scratch)


def _fetch(folder: Path, settings: DataSettings, scratch: Path, reach_seconds: float) -> None:
    os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
    import datasets
    import huggingface_hub
    from huggingface_hub import constants

    if not constants.HF_HUB_OFFLINE:  # offline, the client's own cache is all that there is
        constants.HF_HUB_CACHE = str(scratch / "files")
        datasets.config.HF_DATASETS_CACHE = scratch / "tables"
        datasets.config.DOWNLOADED_DATASETS_PATH = scratch / "downloads"
        datasets.config.EXTRACTED_DATASETS_PATH = scratch / "unpacked"
        if reach_seconds and not Path(str(settings.hub)).is_dir():
            url = f"{constants.ENDPOINT}/api/datasets/{settings.hub}"
            session = huggingface_hub.get_session()
            network.check_reachable(url, _OFFLINE_REMEDY, session.head, reach_seconds)
    datasets.config.USE_PARQUET_EXPORT = False  # it would call a second host
    with _explained(datasets, settings) as (failures, refusals):
        builders = _builders(datasets, settings)
        # After a failed request, `datasets` goes on as if the card or a folder were not there.
        if failures:
            raise RunError(failures[0])
        if refusals:
            raise PermissionError
        _write_splits(datasets, folder, builders, settings)


@contextmanager
def _explained(datasets: Any, settings: DataSettings) -> Iterator[tuple[list[str], list[int]]]:
    """Yield the failed and the refused requests. `datasets` reports those as missing files."""
    from huggingface_hub import get_session

    hooks = get_session().event_hooks
    failures = list[str]()
    refusals = list[int]()
    name = f"data.hub={settings.hub}"

    def on_request(request: Any) -> None:
        if "/datasets/" in request.url.path:  # others are the client's own business, and may fail
            failures.append(f"no answer for {request.url.path}")

    def on_response(response: Any) -> None:
        path = response.request.url.path
        if "/datasets/" not in path:
            return
        failures.remove(f"no answer for {path}")
        if response.status_code in (401, 403):
            refusals.append(response.status_code)
        elif response.status_code >= 400 and response.status_code != 404:
            failures.append(f"HTTP status {response.status_code} for {path}")

    hooks["request"].append(on_request)
    hooks["response"].append(on_response)
    try:
        yield failures, refusals
    except Exception as error:
        if failures and not isinstance(error, UserError):
            raise RunError(failures[-1]) from None
        if isinstance(error, UserError | RunError):
            raise
        if refusals:
            raise UserError(
                f"{name}: the Hub answers {refusals[0]}, so it does not exist, or is private or "
                "gated. For those, ask for access on its page, and set HF_TOKEN."
            ) from None
        if isinstance(error, FileNotFoundError | ValueError):
            raise UserError(f"{name}: {error}") from None
        if isinstance(error, datasets.exceptions.DatasetGenerationError):
            raise UserError(f"{name} cannot be read: {error.__cause__}") from None
        if datasets.config.HF_HUB_OFFLINE:
            raise UserError(f"{name}: {error} {_OFFLINE_REMEDY}") from None
        if "scripts are no longer supported" in str(error):
            raise UserError(
                f"{name} is a script, which is not run. Name its Parquet files: "
                "data.hub_revision=refs/convert/parquet 'data.hub_files=CONFIG/{split}/*.parquet'"
            ) from None
        raise RunError(f"{type(error).__name__}: {error}") from None


def _builders(datasets: Any, settings: DataSettings) -> dict[str, Any]:
    """For each of the data set's splits, the builder that knows its files. None is fetched yet."""
    name = str(settings.hub)
    config = settings.hub_config
    is_local = Path(name).is_dir()
    where = {} if is_local else {"revision": settings.hub_revision}
    if pattern := settings.hub_files:
        builders = {}
        for hub_names in _HUB_SPLITS.values():
            for split in hub_names:
                files = {split: pattern.replace("{split}", split)}
                # Each split gets its own cache, or a missing one would be sought among the others.
                options = where | {"cache_dir": str(datasets.config.HF_DATASETS_CACHE / split)}
                with suppress(*([] if split == "train" else [FileNotFoundError])):
                    builders[split] = datasets.load_dataset_builder(
                        name, data_files=files, **options
                    )
                    break
        return builders
    both_orders = ["-".join(order) for order in permutations(Languages.of(settings).both)]
    # Load the pair's own folder, because the card also lists pairs that were not copied.
    folders = (
        Path(name, name_of_pair)
        for name_of_pair in ([config] if config else both_orders)
        if is_local
    )
    if folder := next(filter(Path.is_dir, folders), None):
        name = str(folder)
        config = None
    elif config is None:
        offered = datasets.get_dataset_config_names(name, **where)
        config = next((order for order in both_orders if order in offered), None)
        if config is None and len(offered) > 1:
            raise UserError(f"{name} needs data.hub_config, one of: {', '.join(offered[:40])}.")
    builder = datasets.load_dataset_builder(name, config, **where)
    return dict.fromkeys(map(str, builder.config.data_files or builder.info.splits), builder)


def _write_splits(
    datasets: Any, folder: Path, builders: dict[str, Any], settings: DataSettings
) -> None:
    if "train" not in builders:
        raise UserError(f"data.hub={settings.hub} has no train split, only: {', '.join(builders)}.")
    if features := builders["train"].info.features:  # the card's, so nothing is downloaded yet
        _columns(list(features.flatten()), settings)
    names_by_split = {
        ours: [name for name in names if name in builders] for ours, names in _HUB_SPLITS.items()
    }
    used = {ours: names[0] for ours, names in names_by_split.items() if names}
    for ours, theirs in used.items():
        reports: list[tuple[str, str, Sequence[str]]] = []
        if ours == "train" and (unused := sorted(builders.keys() - used.values())):
            reports.append((f"these splits are not used: {', '.join(unused)}", "", []))

        def skip(reason: str, place: str, cells: Sequence[str], reports: Any = reports) -> None:
            reports.append((reason, "" if isinstance(reason, Notice) else place, cells))

        pairs = _pairs(datasets, builders[theirs], theirs, settings, skip, folder)
        if settings.decode_entities:
            pairs = ((_decoded(source), _decoded(target)) for source, target in pairs)
        write_split(folder, ours, Languages.of(settings).both, pairs)
        write_json(folder / f"{ours}{SKIPPED}", reports)


def _pairs(
    datasets: Any, builder: Any, split: str, settings: DataSettings, skip: Skip, folder: Path
) -> Iterator[Pair]:
    languages = Languages.of(settings)
    (folder / DIRECTION).write_text(languages.source, encoding="utf-8")
    if builder.info.builder_name == "csv":
        named = getattr(builder.config, "column_names", None) or getattr(
            builder.config, "names", None
        )
        if (
            named
            and not languages.columns
            and (positions := language_columns(named, split, languages))
        ):
            codes = dict(zip(positions, languages.both, strict=True))
            languages = languages._replace(columns=[codes.get(n, "") for n in range(len(named))])
        for file in _tables(datasets, builder, split, settings):
            yield from read_table(file, languages, skip)
        return
    # The sizes in a data set's card are not checked, since a local copy may be a part of it.
    builder.download_and_prepare(verification_mode="no_checks")
    table = builder.as_dataset(split).flatten()
    columns = _columns(table.column_names, settings)
    headings = [column.removeprefix("translation.") for column in columns]
    if all(columns_for(headings, language, languages) for language in languages.both):
        (folder / DIRECTION).unlink()
    for batch in table.select_columns(columns).iter(batch_size=10_000):
        rows = zip(*(["" if c is None else str(c) for c in batch[n]] for n in columns), strict=True)
        if len(columns) == 2:
            yield from ((source, target) for source, target in rows)
        else:
            records = (("a row", dict(zip(columns, row, strict=True))) for row in rows)
            yield from record_pairs(records, f"data.hub={settings.hub}", languages, skip)


def _tables(datasets: Any, builder: Any, split: str, settings: DataSettings) -> Iterator[TextFile]:
    """A split's TSV and CSV files, also from inside an archive."""
    if not (urls := (builder.config.data_files or {}).get(split)):
        raise UserError(
            f"data.hub={settings.hub}: the Hub's client has only its own reading of these tables, "
            f"which loses rows. {_OFFLINE_REMEDY}"
        )
    manager = datasets.DownloadManager()
    for url in urls:
        files = {url: manager.download(url)}
        if format_of(TextFile(url)) not in _OWN_FORMATS:
            inside = sorted(Path(manager.extract(files[url])).rglob("[!.]*"))
            tables = (path for path in inside if format_of(TextFile(path)) in _OWN_FORMATS)
            files = {f"{url}/{path.name}": path for path in tables} or files
        for name, path in files.items():
            yield TextFile(path, settings.encoding, "data.encoding", name)


def _columns(names: list[str], settings: DataSettings) -> list[str]:
    """The source's and the target's column, or four where each row names its languages."""
    name = f"data.hub={settings.hub}"
    languages = Languages.of(settings)
    usable = [column for column in names if column.startswith("translation.")] or names
    headings = [column.removeprefix("translation.") for column in usable]
    indices = labelled_columns(headings) or language_columns(headings, name, languages)
    if not indices and languages.columns and len(languages.columns) <= len(usable):
        indices = stated_columns(languages)
    if not indices:
        raise UserError(
            f"{name} has no columns for {settings.source_lang} and {settings.target_lang}. It has: "
            f"{', '.join(names)}. To name their languages in that order, give data.column_langs."
        )
    return [usable[index] for index in indices]


def _decoded(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
