import shutil
from functools import cache

import pytest


@pytest.fixture(scope="session")
def oracle(tmp_path_factory):
    from tests.pretrained.tiny_models import Oracle  # transformers is slow to import

    return cache(lambda name: Oracle.build(name, tmp_path_factory.mktemp(name)))


@pytest.fixture
def copy_of(oracle, tmp_path):
    return lambda name: shutil.copytree(oracle(name).folder, tmp_path / name)
