"""Fixtures that keep one test from changing what another sees, so that their order is free."""

from pathlib import Path

import pytest
import torch

from nmt.system.console import log

SHARED_RUNS = "trained", "recurrent_runs"


@pytest.fixture(autouse=True)
def process_state():
    """A command tunes torch for its whole process, and here that process is pytest's."""
    torch.set_flush_denormal(False)
    torch.default_generator.manual_seed(0)
    before = _settings_of_the_process()
    yield
    torch.set_flush_denormal(False)
    assert _settings_of_the_process() == before


@pytest.fixture(autouse=True)
def unchanged_shared_runs(request):
    folders = []
    for name in set(SHARED_RUNS) & set(request.fixturenames):
        runs = request.getfixturevalue(name)
        folders += [runs] if isinstance(runs, Path) else runs.values()
    before = _contents(folders)
    yield
    assert _contents(folders) == before, "A test that changes a shared run must copy it first."


def _settings_of_the_process():
    return {
        "threads": torch.get_num_threads(),
        "gradients": torch.is_grad_enabled(),
        "dtype": torch.get_default_dtype(),
        "logging": log.level,
    }


def _contents(folders):
    paths = (path for folder in folders for path in folder.rglob("*"))
    return {path: hash(path.read_bytes()) for path in paths if path.is_file()}
