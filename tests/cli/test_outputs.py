import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import command_line, run_process

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it uses POSIX's files")


@pytest.fixture
def translate(trained):
    Path("in").write_text("Er lacht.\n")
    return "translate", trained, "-i", "in"


def test_a_read_only_file_and_a_loop_of_links_are_refused(nmt, translate):
    Path("out").write_text("kept")
    Path("out").chmod(0o444)
    assert "read-only" in nmt(*translate, "-o", "out", status=2).err
    assert Path("out").read_text() == "kept"
    Path("loop.tsv").symlink_to("loop.tsv")
    for option in ("-o", "-i", "--review", "--glossary"):
        assert "loop.tsv" in nmt(*translate, option, "loop.tsv", status=2).err
    assert "exists" in nmt("export", translate[1], "-o", "loop.tsv", status=2).err


def test_a_file_that_the_shell_has_opened_is_appended_to(nmt, translate):
    expected = nmt(*translate).out
    with Path("log").open("a") as log:
        print("earlier", file=log, flush=True)
        nmt(*translate, "-o", f"/dev/fd/{log.fileno()}")
    assert Path("log").read_text() == f"earlier\n{expected}"


def test_a_closed_output_is_a_message(translate):
    closed = {"preexec_fn": lambda: os.close(1)}
    refused = run_process(*translate, **closed)
    assert (refused.returncode, b"output is closed" in refused.stderr) == (2, True)
    subprocess.run(command_line(*translate, "-o", "out"), check=True, **closed)
    assert Path("out").read_text().strip()


@pytest.mark.parametrize(
    "command", [("score", "--source=in", "--target=in"), ("attention", "Er lacht.")]
)
def test_a_command_replaces_only_its_own_earlier_output(nmt, translate, command):
    Path("out.json").write_text("mine")
    run = translate[1]
    other = "--json" if command[0] == "score" else "--layer=1"
    for more in ([], [other], []):
        nmt(command[0], run, *command[1:], *more, "-o", "out.json")
    assert [path.read_text() for path in Path().glob("out.json.*")] == ["mine"]
    refused = nmt(command[0], run, *command[1:], "-o", run / "results.json", status=2)
    assert "would overwrite" in refused.err
