"""Any stored file that is truncated, swapped or has one bit flipped is refused, or built again."""

import os
import shutil
from pathlib import Path

import pytest

from nmt import Translator, UserError
from nmt.system import checksums
from tests.helpers import assert_same_run


def damaged_versions(content):
    yield content[: len(content) // 2]
    yield content[: len(content) // 2].ljust(len(content), b"\0")
    for place in (10, len(content) // 2, len(content) - 10):
        yield content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


@pytest.mark.parametrize("kind", ["model", "export"])
def test_each_damaged_file_of_a_model_is_refused_by_name(nmt, trained, kind):
    shutil.copytree(trained / "model", "model")
    nmt("export", "model", "-o", "export")
    Path(kind, "README.md").write_text("The card is the user's to edit.")
    for path in set(Path(kind).iterdir()) - {Path(kind, "README.md")}:
        whole = path.read_bytes()
        for content in damaged_versions(whole):
            path.write_bytes(content)
            with pytest.raises(UserError, match=path.name):
                Translator.load(kind)
        path.write_bytes(whole)
    Path(kind, "checks.json").unlink()
    assert Translator.load(kind).translate(["Er lacht."])


def test_a_file_that_was_changed_on_purpose_opens_without_the_checksums(trained):
    config = Path(shutil.copytree(trained / "model", "model"), "config.json")
    config.write_text(config.read_text().replace('"beam": 4', '"beam": 2'))
    with pytest.raises(UserError, match=r"delete model.checksums\.json"):
        Translator.load("model")
    Path("model/checksums.json").unlink()
    assert Translator.load("model")._model.config.search.beam == 2


def test_a_run_refuses_another_tokenizer_or_snapshot(nmt, tiny_run, tokenizer):
    command = "train", *tiny_run, "train.save_every=1", "train.average_last=2", "run_dir=run"
    nmt(*command, "train.max_steps=3")
    older, newer = sorted(Path("run/snapshots").glob("step-*"))
    shutil.copyfile(older, newer)
    assert newer.name in nmt("average", "run", "--last", 2, "-o", "mean", status=2).err
    Path("run/tokenizer.model").write_bytes(tokenizer.model)
    assert "tokenizer.model does not match" in nmt(*command, "train.max_steps=5", status=2).err


@pytest.mark.parametrize("name", ["config.yaml", "origin.json", "results.json"])
def test_each_damaged_file_of_a_run_is_refused_by_name(nmt, tiny_run, trained, name):
    path = Path(shutil.copytree(trained, "run"), name)
    for content in damaged_versions(path.read_bytes()):
        path.write_bytes(content)
        assert name in nmt("train", *tiny_run, "run_dir=run", status=2).err
        assert name in nmt("report", "run", status=2).err


def test_a_config_that_the_user_edits_and_names_is_accepted(nmt, trained):
    config = Path(shutil.copytree(trained, "run"), "config.yaml")
    config.write_text(config.read_text().replace("patience: 5", "patience: 7"))
    nmt("train", "--config", config, "run_dir=run")
    assert "150" in nmt("report", "run").out
    assert "patience: 7" in config.read_text()


@pytest.mark.parametrize("writes", range(3))
def test_a_kill_while_a_file_is_replaced_leaves_the_folder_valid(monkeypatch, writes):
    checksums.write_checked(Path("weights"), b"old")
    replace = Path.replace
    remaining = iter(range(writes))
    monkeypatch.setattr(Path, "replace", lambda *paths: (next(remaining), replace(*paths)))
    with pytest.raises((StopIteration, RuntimeError)):
        checksums.write_checked(Path("weights"), b"new")
    checksums.verify(Path())
    assert Path("weights").read_bytes() == (b"new" if writes == 2 else b"old")


@pytest.mark.slow
def test_each_damaged_file_of_the_cache_is_built_again(nmt, tiny_run):
    command = *tiny_run, "train.max_steps=2", "data.cache_dir=cache"
    nmt("train", *command, "run_dir=first")
    for path in [path for path in Path("cache").glob("*/*") if path.stat().st_size]:
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        assert path.name in nmt("prepare", *command).err
        assert path.read_bytes() == whole
    assert "built again" not in nmt("train", *command, "run_dir=second").err
    assert_same_run(Path("first"), Path("second"))


def test_a_cache_that_cannot_be_written_names_its_setting(nmt, tiny_run, monkeypatch):
    def refusing(path, *arguments, real=os.open, **options):
        if "locked" in Path(path).parts:  # permissions would not stop root
            raise PermissionError(13, "Permission denied")
        return real(path, *arguments, **options)

    monkeypatch.setattr(os, "open", refusing)
    assert "data.cache_dir" in nmt("prepare", *tiny_run, "data.cache_dir=locked", status=2).err
