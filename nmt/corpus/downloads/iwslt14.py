"""The IWSLT14 archive, filtered and split as usual (Ranzato and others, 2016, and fairseq).

The text is kept raw. `data.preprocessing` tokenises and lower-cases it for the model.
"""

import hashlib
import shutil
import tarfile
import urllib.request
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from http.client import HTTPException
from itertools import chain
from pathlib import Path, PurePosixPath
from urllib.error import HTTPError, URLError

import regex
import rich.progress
from rich.console import Console

from nmt.config.settings import DataSettings
from nmt.corpus.downloads.network import check_reachable, with_retries
from nmt.corpus.downloads.splits import write_split
from nmt.corpus.pairs import Languages, Pair
from nmt.system.console import log
from nmt.system.errors import RunError, UserError
from nmt.system.workers import chunked, parallel_map
from nmt.text.moses import lowercase_tokenized

_TEST_SETS = ("TED.dev2010", "TEDX.dev2012", "TED.tst2010", "TED.tst2011", "TED.tst2012")
_MAX_WORDS = 175
_MAX_RATIO = 1.5
_VALID_EVERY = 23

# The usual preparation works on lines and keeps entities, so an XML parser would give other text.
_NOT_TEXT = regex.compile(r"<(url|talkid|keywords)>")
_TEXT_TAG = regex.compile(r"</?(title|description)>")
_SEGMENT = regex.compile(r'<seg id="\d+">\s*(.*?)\s*</seg>')


def write_iwslt14(folder: Path, settings: DataSettings) -> None:
    # Each archive pairs a language with English, which it names last.
    languages = sorted(Languages.of(settings).both, key=lambda code: code == "en")
    train_names = [f"train.tags.{'-'.join(languages)}.{language}" for language in languages]
    names = [*train_names, *chain(*xml_file_names(languages))]
    files = _archive_members(str(settings.archive), settings.archive_sha256, names, folder / "tgz")

    lines = (_text(files[name]).split("\n") for name in train_names)
    sides = [[_TEXT_TAG.sub("", x) for x in side if not _NOT_TEXT.search(x)] for side in lines]
    chunks = chunked(_aligned(sides, train_names), 5000)
    kept = list(chain.from_iterable(parallel_map(partial(_usable_pairs, languages), chunks)))
    train = (pair for number, pair in enumerate(kept, 1) if number % _VALID_EVERY)
    write_split(folder, "train", languages, train)
    write_split(folder, "valid", languages, kept[_VALID_EVERY - 1 :: _VALID_EVERY])
    write_split(folder, "test", languages, read_test_pairs(files, languages))


def xml_file_names(languages: Sequence[str]) -> list[list[str]]:
    pair = "-".join(languages)
    return [
        [f"IWSLT14.{name}.{pair}.{language}.xml" for language in languages] for name in _TEST_SETS
    ]


def read_test_pairs(files: Mapping[str, bytes], languages: Sequence[str]) -> list[Pair]:
    pairs = []
    for names in xml_file_names(languages):
        sides = [_SEGMENT.findall(_text(files[name]).replace("’", "'")) for name in names]
        pairs += _aligned(sides, names)
    return pairs


def _usable_pairs(languages: Sequence[str], pairs: list[Pair]) -> list[Pair]:
    usable = []
    for pair in pairs:
        words = (len(text.split()) for text in map(lowercase_tokenized, pair, languages))
        shorter, longer = sorted(words)
        if 0 < longer <= min(_MAX_WORDS, _MAX_RATIO * shorter):
            usable.append(pair)
    return usable


def _text(content: bytes) -> str:
    return content.decode(errors="replace").removesuffix("\n")


def _aligned(sides: list[list[str]], names: Sequence[str]) -> list[Pair]:
    if len(sides[0]) != len(sides[1]):
        raise UserError(
            f"data.archive is damaged: {names[0]} has {len(sides[0])} sentences, and {names[1]} "
            f"has {len(sides[1])}."
        )
    return list(zip(sides[0], sides[1], strict=True))


def _archive_members(
    place: str, sha256: str | None, names: list[str], scratch: Path
) -> dict[str, bytes]:
    """Read the named files from a URL, a local tar archive, or a folder it was unpacked to."""
    if Path(place).is_dir():
        contents = {f.name: f.read_bytes() for f in Path(place).rglob("*") if f.name in names}
    elif place.startswith(("http://", "https://")):
        check_reachable(place, "Without a network, copy it here and set data.archive=FILE.")
        log.info(f"Fetching {place}.")
        with_retries(lambda: _download(place, scratch), place)
        contents = _read_tar(scratch, place, sha256, names)
        scratch.unlink()
    else:
        contents = _read_tar(Path(place), place, sha256, names)
    if missing := sorted(set(names) - contents.keys()):
        raise UserError(f"data.archive={place} lacks {missing[0]}.")
    return contents


def _download(url: str, path: Path) -> None:
    with path.open("wb") as file:
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                size = int(response.headers.get("Content-Length", 0))
                bar = rich.progress.wrap_file(response, size, console=Console(stderr=True))
                with bar as body:
                    shutil.copyfileobj(body, file)
        except (URLError, ConnectionError, TimeoutError, HTTPException) as error:
            if isinstance(error, HTTPError) and 400 <= error.code < 429:  # a retry cannot help
                raise UserError(f"data.archive={url}: {error}") from None
            raise RunError(error) from None
        if file.tell() < size:
            raise RunError(f"it ended after {file.tell():,} of {size:,} bytes")


def _read_tar(path: Path, place: str, sha256: str | None, names: list[str]) -> dict[str, bytes]:
    members = {}
    try:
        with path.open("rb") as file:
            if sha256 not in (None, actual := hashlib.file_digest(file, "sha256").hexdigest()):
                raise UserError(
                    f"data.archive={place} has SHA-256 {actual}, not {sha256}. It is damaged, or "
                    "is not the archive behind the published scores. To use it anyway, give "
                    "data.archive_sha256=null."
                )
        with tarfile.open(path) as archive:
            for member in archive:
                name = PurePosixPath(member.name).name
                if name in names and (content := archive.extractfile(member)):
                    members[name] = content.read()
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        raise UserError(f"data.archive={place} cannot be read as a tar archive: {error}") from None
    return members
