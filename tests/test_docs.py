import gzip
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from nmt.config.request import KEYS
from scripts import settings_reference
from tests.helpers import ROOT, demo_lines, write_sides

README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- not run: .+? -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A later setting wins, so each run ends after a few steps, however long it asked for.
BRIEFLY = "train.max_steps=3 train.save_every=1 train.batch_tokens=128 search.max_extra_tokens=2"
NMT = f"""#!/bin/sh
[ "$1" = train ] && set -- "$@" {BRIEFLY}
exec {shlex.quote(sys.executable)} -m nmt "$@"
"""


def text_of(page):
    return page.read_text(encoding="utf-8")


def script_of(page):
    """Its blocks in order, as one shell script, since a block may use an earlier one's results."""
    return "".join(
        body if kind == "sh" else f"python - <<'END'\n{body}END\n"
        for excuse, kind, body in BLOCK.findall(text_of(page))
        if kind in ("sh", "python") and not excuse
    )


def write_readers_files():
    """Small synthetic versions of the files that the docs assume a reader has."""
    for folder, first in {"corpus": 0, "multi30k": 200, "manuals": 400}.items():
        Path(folder).mkdir()
        for split, count in {"train": 150, "valid": 8, "test": 8}.items():
            start = first if split == "train" else 0
            sides = (demo_lines(f"{split}.{side}")[start : start + count] for side in ("de", "en"))
            write_sides(f"{folder}/{split}", *sides)
    for path in [*Path("multi30k").iterdir()]:
        Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    german = demo_lines("test.de", 40)
    english = demo_lines("test.en", 40)
    for prefix in ("news", "test"):
        write_sides(prefix, german[:8], english[:8])
    Path("news.de.gz").write_bytes(gzip.compress(Path("news.de").read_bytes()))
    for name in ("reference.en", "old.en", "new.en"):
        Path(name).write_bytes(Path("test.en").read_bytes())
    unit = '<tu><tuv lang="de"><seg>{}</seg></tuv><tuv lang="en"><seg>{}</seg></tuv></tu>'
    units = "".join(map(unit.format, german, english))
    Path("manuals.tmx").write_bytes(f"<tmx><body>{units}</body></tmx>".encode())
    job = f'<file><trans-unit id="1"><source>{german[0]}</source></trans-unit></file>'
    Path("job.xlf").write_bytes(f'<xliff version="1.2">{job}</xliff>'.encode())
    term = '<langSet xml:lang="{}"><tig><term>{}</term></tig></langSet>'
    entry = term.format("de", "Hund") + term.format("en", "dog")
    Path("terms.tbx").write_bytes(f"<martif><termEntry>{entry}</termEntry></martif>".encode())


@pytest.fixture(scope="module")
def follow(tmp_path_factory):
    """Run a page's commands in a folder where the README's have run."""
    folder = tmp_path_factory.mktemp("reader")
    programs = tmp_path_factory.mktemp("bin")
    (programs / "nmt").write_text(NMT)
    (programs / "nmt").chmod(0o755)
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(script):
        process = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", script],
            cwd=folder,
            env=os.environ | {"PATH": path, "PYTHONPATH": str(ROOT), "HF_HUB_OFFLINE": "1"},
            capture_output=True,
            encoding="utf-8",
        )
        assert process.returncode == 0, process.stderr[-3000:]
        return process.stdout

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_readers_files()
    assert "BLEU" in run(script_of(README))
    return run


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs bash")
@pytest.mark.parametrize(
    "page", [each for each in PAGES[1:] if script_of(each)], ids=lambda page: page.name
)
def test_a_pages_commands_run(follow, page):
    assert follow(f"{script_of(page)}echo done").endswith("done\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_labels_its_blocks_and_its_links_lead_somewhere(page):
    assert {kind for _, kind, _ in BLOCK.findall(text_of(page))} <= {"sh", "python", "text"}
    for link in re.findall(r'(?:\]\(|src=")(?!https:)([^)"]+)', BLOCK.sub("", text_of(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings
            ], link


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in text_of(README) for page in PAGES[1:])


def test_the_settings_reference_is_current_and_whole():
    page = settings_reference.page()
    assert text_of(settings_reference.PAGE) == page, "run `make docs`"
    assert set(re.findall(r"^\| `([\w.]+)` \|", page.partition("## Keys")[2], re.MULTILINE)) == set(
        KEYS
    )
