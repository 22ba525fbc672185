"""A pretrained model's copy in our own layout. It is converted once, and kept in the cache."""

from functools import partial
from pathlib import Path

from nmt.store.model_config import CONFIG
from nmt.store.pretrained.hub import HubModel
from nmt.store.pretrained.repository import Folder, Repository
from nmt.system.cache import Cache, cache_root
from nmt.system.files import hub_name, read_json

_VERSION = 1  # raise it when the same files give another copy


def is_pretrained(path: Path) -> bool:
    if hub_name(path):
        return True
    config = read_json(path / CONFIG) if (path / CONFIG).is_file() else None
    return isinstance(config, dict) and "model_type" in config


def repository_at(path: Path) -> Repository:
    return HubModel(name) if (name := hub_name(path)) else Folder(path)


def import_model(path: Path) -> Path:
    """Only a first use needs torch, or the network."""
    repository = repository_at(path)
    root = cache_root(None)
    inputs = [_VERSION, repository.fingerprint]
    return Cache(root, root).folder("pretrained", inputs, partial(_convert, repository))


def pinned(place: str) -> str:
    """A name on the Hub with its commit. A path stays as it is."""
    return HubModel(name).public_name if (name := hub_name(place)) else place


def _convert(repository: Repository, folder: Path) -> None:
    from nmt.store.pretrained.conversion import convert

    convert(repository, folder)
