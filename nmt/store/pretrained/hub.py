"""A model on the Hugging Face Hub, at one commit. Only data is fetched, and never code."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import regex
from filelock import FileLock

from nmt.store.pretrained.repository import Repository
from nmt.system.cache import cache_root
from nmt.system.checksums import checksum_of
from nmt.system.console import log
from nmt.system.errors import RunError, UserError
from nmt.system.progress_bar import advance, progress_bar

_NAME = regex.compile(r"hf://(\w[\w.-]*/\w[\w.-]*)(?:@(\S+))?", regex.ASCII)
_COMMIT = regex.compile(r"[0-9a-f]{40}")
_SHA256 = regex.compile(r"[0-9a-f]{64}")
_WEIGHTS = (".safetensors", ".bin")
_REMEDY = "Without a network, copy the model's files here and name their folder."


def is_commit(revision: str) -> bool:
    return _COMMIT.fullmatch(revision) is not None


class HubModel(Repository):
    def __init__(self, name: str) -> None:
        """Without a revision, an earlier download is used, and the Hub is not asked."""
        if not (parts := _NAME.fullmatch(name)):
            raise UserError(f"{name} should be hf://OWNER/NAME, or hf://OWNER/NAME@REVISION.")
        self.name = name
        self.id, revision = parts.groups()
        if is_commit(revision or ""):
            self.commit = revision
        else:
            config = None if revision else self._cached("config.json", "main")
            if not isinstance(config, str):
                config = self._small_file("config.json", revision or "main")
            self.commit = Path(str(config)).parent.name
        self.public_name = f"hf://{self.id}@{self.commit}"

    @property
    def fingerprint(self) -> object:
        return self.public_name

    def find(self, name: str) -> Path | None:
        if cached := self._cached(name, self.commit):  # or the cache knows that there is none
            return Path(cached) if isinstance(cached, str) else None
        if name.endswith(_WEIGHTS):
            return self._weights(name)
        return Path(path) if (path := self._small_file(name, self.commit)) else None

    def _cached(self, name: str, revision: str) -> object:
        from huggingface_hub import try_to_load_from_cache

        with self._errors():
            return try_to_load_from_cache(self.id, name, revision=revision)

    def _small_file(self, name: str, revision: str) -> str | None:
        from huggingface_hub import constants, errors, hf_hub_download
        from huggingface_hub.utils.tqdm import disable_progress_bars

        disable_progress_bars("huggingface_hub.http_get")
        with self._errors():
            try:
                return hf_hub_download(self.id, name, revision=revision)
            except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
                if name != "config.json" and (constants.HF_HUB_OFFLINE or _status(error) == 404):
                    return None
                raise

    def _weights(self, name: str) -> Path | None:
        """The Hub's client starts a stopped download afresh, so we fetch the large files."""
        from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_url

        from nmt.corpus.downloads import network

        path = cache_root(None) / "hub" / self.id.replace("/", "--") / self.commit / name
        if path.exists() or constants.HF_HUB_OFFLINE:
            return path if path.exists() else None
        url = hf_hub_url(self.id, name, revision=self.commit)
        with self._errors():
            try:
                details = get_hf_file_metadata(url)
            except errors.HfHubHTTPError as error:
                if _status(error) == 404:
                    return None
                raise
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f"{name}.lock")):
            if not path.exists():
                size = details.size or 0
                log.info(f"Fetching {name} of {self.name}: {size / 1e6:,.0f} MB.")
                network.with_retries(partial(_download, url, path, size, details.etag), self.name)
        return path

    @contextmanager
    def _errors(self) -> Iterator[None]:
        from huggingface_hub import errors

        try:
            yield
        except errors.RevisionNotFoundError:
            raise UserError(f"{self.name}: the model has no such revision.") from None
        except errors.RemoteEntryNotFoundError:
            raise UserError(f"{self.name} has no config.json in transformers' layout.") from None
        except errors.HFValidationError as error:
            raise UserError(f"{self.name}: {error}") from None
        except Exception as error:
            if (status := _status(error)) in (401, 403, 404):
                raise UserError(
                    f"{self.name}: the Hub answers {status}, so the model does not exist, or is "
                    "private or gated. For those, ask for access on its page, and set HF_TOKEN."
                ) from None
            reason = str(error.__cause__ or error).partition("\n")[0]
            raise UserError(f"cannot fetch {self.name}: {reason}. {_REMEDY}") from None


def _status(error: BaseException) -> int | None:
    """The HTTP status behind the client's error. A mirror may give no other detail."""
    return getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)


def _download(url: str, path: Path, size: int, etag: str | None) -> None:
    """Go on from the bytes that an earlier attempt has left."""
    part = path.with_name(f"{path.name}.part")
    part.touch()
    done = part.stat().st_size
    if done < size or not size:
        with progress_bar(f"Fetching {path.name}", size, "bytes", done):
            _append(url, part, done)
    if part.stat().st_size < size:
        raise RunError("the connection closed early")
    if etag and _SHA256.fullmatch(etag) and checksum_of(part) != etag:
        part.unlink()
        raise RunError(f"{path.name} does not match its checksum")
    part.replace(path)


def _append(url: str, part: Path, done: int) -> None:
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    headers = build_hf_headers() | {"Range": f"bytes={done}-", "Accept-Encoding": "identity"}
    options: dict[str, Any] = {
        "timeout": constants.HF_HUB_DOWNLOAD_TIMEOUT,
        "follow_redirects": True,
    }
    try:
        with get_session().stream("GET", url, headers=headers, **options) as response:
            response.raise_for_status()
            with part.open("ab" if response.status_code == 206 else "wb") as file:
                for chunk in response.iter_bytes():
                    advance(file.write(chunk), "bytes")
    except OSError:  # such as a full disk, which another attempt would not mend
        raise
    except Exception as error:
        raise RunError(str(error).partition("\n")[0]) from None
