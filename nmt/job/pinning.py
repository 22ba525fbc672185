"""A run names each model on the Hub by its commit, since a branch can move."""

from collections.abc import Callable
from dataclasses import replace

from nmt.config.request import Request, Values, check
from nmt.config.settings import Settings
from nmt.store.pretrained.hub import is_commit
from nmt.store.pretrained.importing import pinned
from nmt.system.files import hub_name


def with_commits(request: Request) -> Request:
    return _renamed(request, pinned)


def with_stored_commits(request: Request, stored: Settings) -> Request:
    """The command that started a run also resumes it, wherever the branch is by now."""
    names = filter(None, (stored.train.init_from, *stored.train.teacher))
    by_id = {name.partition("@")[0]: name for name in names if hub_name(name)}

    def as_stored(name: str) -> str:
        model, _, revision = name.partition("@")
        return name if is_commit(revision) else by_id.get(model, name)

    return _renamed(request, as_stored) if by_id else request


def _renamed(request: Request, rename: Callable[[str], str]) -> Request:
    train = request.settings.train
    names: Values = {
        "train.init_from": train.init_from and rename(train.init_from),
        "train.teacher": list(map(rename, train.teacher)),
    }
    given = request.given | {key: value for key, value in names.items() if value}
    return replace(request, settings=check(given))
