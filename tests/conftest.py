import os
from typing import NamedTuple

import pytest
from hypothesis import settings

from nmt.cli import main
from nmt.text.tokenizer import Tokenizer
from tests.helpers import ROOT, TINY_RUN, demo_lines, write_sides
from tests.isolation import process_state, unchanged_shared_runs  # noqa: F401
from tests.loopback_hub import LoopbackHub
from tests.programs import program

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest tests start first, so that no core waits for one at the end."""
    longest = "test_end_to_end.py", "test_docs.py", "test_gpu_check.py"
    items.sort(key=lambda item: item.path.name not in longest)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    os.environ["NMT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def nmt(capsys):
    """Run a command in this process, and check its exit status."""

    def run(*arguments, status=0):
        outcome = Outcome(main([str(each) for each in arguments]), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def tokenizer():
    return Tokenizer.learn(demo_lines("train.de", 500) + demo_lines("train.en", 500), 600)


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """The settings of a run that takes a second or two, but for its budget and folder."""
    folder = tmp_path_factory.mktemp("corpus")
    overrides = []
    for split, count in {"train": 300, "valid": 12, "test": 15}.items():
        sides = demo_lines(f"{split}.de", count), demo_lines(f"{split}.en", count)
        overrides.append(f"data.{split}={write_sides(folder / split, *sides)}")
    return [*overrides, *TINY_RUN]


@pytest.fixture(scope="session")
def trained(tiny_run, tmp_path_factory):
    """A finished run. Tests that change it copy it first."""
    run = tmp_path_factory.mktemp("trained") / "run"
    assert main(["train", *tiny_run, "train.max_steps=150", f"run_dir={run}"]) == 0
    return run


@pytest.fixture(scope="session")
def recurrent_runs(tiny_run, tmp_path_factory):
    runs = {name: tmp_path_factory.mktemp(name) / name for name in ("rnn", "rnn_attention")}
    for name, run in runs.items():
        settings = f"model={name}", "train.max_steps=12", f"run_dir={run}"
        assert main(["train", *tiny_run, *settings]) == 0
    return runs


@pytest.fixture(scope="module")
def browser():
    """It ends with its module, since asyncio cannot run in a thread that Playwright runs in."""
    from playwright.sync_api import sync_playwright

    chromium = program("chromium", "chromium-browser")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def corpora():
    folder = ROOT.parent / "shared" / "corpora"
    if not folder.is_dir():
        pytest.skip("the real corpora are not beside the checkout")
    return folder


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The loopback hub, with an empty cache."""
    server = LoopbackHub()
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf-home"))
    monkeypatch.setenv("NMT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    yield server
    server.stop()
