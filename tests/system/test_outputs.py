import errno
import io
import os
import shutil
import zipfile
from pathlib import Path

import pytest

from nmt import UserError
from nmt.system.outputs import check_new_folder, is_page_or_plot, opened_output, write_output
from tests.helpers import ROOT

STORED = ROOT / "tests" / "stored" / "v1"


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_each_earlier_content_is_backed_up_once(caplog):
    for content in (b"", b"a", b"a", b"b", b"a", b"c"):
        write_output(Path("out"), content)
    assert files() == {"out": b"c", "out.~1~": b"a", "out.~2~": b"b"}
    assert caplog.text.count("The earlier out is kept as out.~1~.") == 2


def test_a_backup_is_as_private_as_its_file_and_follows_no_link():
    Path("out").write_bytes(b"mine")
    Path("out").chmod(0o600)
    Path("out.~1~").symlink_to("elsewhere")
    write_output(Path("out"), b"new")
    assert Path("out.~2~").stat().st_mode & 0o777 == 0o600 and not Path("elsewhere").exists()


def test_a_failure_leaves_the_file_and_no_backup(monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "the disk is full")

    Path("out").write_bytes(b"mine")
    with pytest.raises(OSError, match="full"), opened_output("out"):
        fail()
    monkeypatch.setattr(shutil, "copy2", fail)
    with pytest.raises(OSError, match="full"):
        write_output(Path("out"), b"new")
    assert files() == {"out": b"mine"}


def test_a_workbook_that_differs_only_in_its_time_is_not_backed_up():
    for time in "12":
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr("docProps/core.xml", time)
            archive.writestr("sheet.xml", "cells")
        write_output(Path("out.xlsx"), content.getvalue())
    assert list(files()) == ["out.xlsx"]


def test_our_own_page_is_not_backed_up_but_another_is():
    page = b'<head><meta name="generator" content="nmt">'
    for content in (b"mine", page, page + b"again"):
        write_output(Path("a.html"), content, is_expendable=is_page_or_plot)
    assert files() == {"a.html": page + b"again", "a.html.~1~": b"mine"}


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(
    ("read", "file"), [("terms.csv", "terms.csv"), ("model", "model/config.json")]
)
def test_a_file_that_is_read_is_refused_under_any_name(link, read, file):
    shutil.copytree(STORED / "model", "model")
    Path("terms.csv").write_text("a,b")
    link(file, "other")
    for name in (file, "other", f"model/../{file}"):
        with pytest.raises(UserError, match="would overwrite"):
            write_output(Path(name), b"", [read])


def test_every_file_of_a_run_or_an_export_is_refused_although_it_is_not_read(trained):
    shutil.copytree(trained, "run")
    shutil.copytree(STORED / "export", "export")
    for path in [*filter(Path.is_file, Path().rglob("*")), Path("run/checkpoints/new")]:
        with pytest.raises(UserError, match="a part of the model or run"):
            write_output(path, b"")
    with pytest.raises(UserError, match="a part of the model or run"):
        check_new_folder(Path("run/teacher"))
    for name in ("run/test.en", "run/model/page.html", "export/out.json") * 2:
        write_output(Path(name), b"mine", ["run", "export"])
