import os
from pathlib import Path

import pytest

from nmt.engines import conversion_cache
from nmt.engines.conversion_cache import in_cache
from nmt.system.cache import Cache

CACHE = Cache(Path("cache"), Path("cache"))


def opened(name):
    return in_cache(CACHE, name, lambda folder: (folder / "model.bin").write_text(name * 1000))


def use(names):
    for name in names:
        with opened(name):
            for folder in Path("cache").glob("*/"):  # the file system's clock may be coarse
                os.utime(folder, (0, folder.stat().st_mtime - 1))


def cached():
    return "".join(sorted(path.read_text()[0] for path in Path("cache").glob("*/model.bin")))


@pytest.mark.parametrize(("limit", "value"), [("_MAX_MODELS", 3), ("_MAX_BYTES", 3500)])
def test_the_least_recently_used_models_go_with_their_locks(monkeypatch, limit, value):
    monkeypatch.setattr(conversion_cache, limit, value)
    corpus = CACHE.folder("ids", "a corpus", lambda folder: None)
    use("abcade")
    assert cached() == "ade"
    assert len(list(Path("cache").glob("ctranslate2-*.lock"))) <= 3
    assert corpus.is_dir()


def test_a_model_stays_while_it_is_being_opened_however_large_it_is(monkeypatch):
    monkeypatch.setattr(conversion_cache, "_MAX_BYTES", 1)
    with opened("a"):
        use("bc")
        assert cached() == "ac"
    use("d")
    assert cached() == "d"


def test_a_model_that_is_removed_before_it_is_locked_is_converted_again(monkeypatch):
    def found_then_removed(*arguments, find=Cache.folder):
        monkeypatch.setattr(Cache, "folder", find)
        conversion_cache._remove_unless_locked(folder := find(*arguments))
        assert not cached()
        return folder

    monkeypatch.setattr(Cache, "folder", found_then_removed)
    with opened("a") as folder:
        assert (folder / "model.bin").is_file()


def test_a_killed_conversion_is_removed_but_a_running_one_is_not():
    def convert(folder):
        use("b")
        assert folder.is_dir()

    (killed := Path("cache/.partial-1-ctranslate2-0123")).mkdir(parents=True)
    with in_cache(CACHE, "a", convert):
        assert not killed.exists()
