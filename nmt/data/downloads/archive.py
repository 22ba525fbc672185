"""Fetching one file, and reading members of a tar archive without unpacking it."""

import hashlib
import http.client
import logging
import shutil
import tarfile
import urllib.error
import urllib.request
import zlib
from collections.abc import Collection
from pathlib import Path, PurePosixPath

import rich.progress
from rich.console import Console

from nmt.data.downloads.network import check_reachable, with_retries
from nmt.errors import RunError, UserError

log = logging.getLogger(__name__)


def archive_members(
    place: str, sha256: str | None, names: Collection[str], scratch: Path
) -> dict[str, bytes]:
    """The files with these names, from a URL, a local archive, or a folder that it unpacked to."""
    if Path(place).is_dir():
        found = {
            each.name: each.read_bytes() for each in Path(place).rglob("*") if each.name in names
        }
    elif place.startswith(("http://", "https://")):
        check_reachable(place, "Without a network, copy it here and set data.archive=FILE.")
        log.info(f"Fetching {place}.")
        with_retries(lambda: _download(place, scratch), place)
        found = _read_tar(scratch, place, sha256, names)
        scratch.unlink()
    else:
        found = _read_tar(Path(place), place, sha256, names)
    if missing := sorted(set(names) - found.keys()):
        raise UserError(f"data.archive={place} lacks {missing[0]}.")
    return found


def _download(url: str, path: Path) -> None:
    with path.open("wb") as file:
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                size = int(response.headers.get("Content-Length", 0))
                bar = rich.progress.wrap_file(response, size, console=Console(stderr=True))
                with bar as body:
                    shutil.copyfileobj(body, file)
        except (
            urllib.error.URLError,
            ConnectionError,
            TimeoutError,
            http.client.HTTPException,
        ) as error:
            is_final = isinstance(error, urllib.error.HTTPError) and 400 <= error.code < 429
            raise (
                UserError(f"data.archive={url}: {error}") if is_final else RunError(error)
            ) from None
        if file.tell() < size:
            raise RunError(f"it ended after {file.tell():,} of {size:,} bytes")


def _read_tar(
    path: Path, place: str, sha256: str | None, names: Collection[str]
) -> dict[str, bytes]:
    found = {}
    try:
        with path.open("rb") as file:
            if sha256 not in (None, actual := hashlib.file_digest(file, "sha256").hexdigest()):
                log.warning(f"{place} has SHA-256 {actual}, not {sha256}. Scores may differ.")
        with tarfile.open(path) as archive:
            for member in archive:
                name = PurePosixPath(member.name).name
                if name in names and (content := archive.extractfile(member)):
                    found[name] = content.read()
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        raise UserError(f"data.archive={place} cannot be read as a tar archive: {error}") from None
    return found
