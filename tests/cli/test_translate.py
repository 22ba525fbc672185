import gzip
import json
import os
import shutil
import subprocess
import unicodedata
from pathlib import Path

import pytest
import torch

from nmt.cli import translate as translate_command
from nmt.engines.torch_engine import TorchEngine
from nmt.store.saving import write_weights
from nmt.store.weights import read_weights
from nmt.system.progress_bar import Bar
from tests.helpers import command_line, demo_lines, run_process

SENTENCES = demo_lines("test.de", 20)


@pytest.fixture
def translate(nmt, trained):
    def run(text, *options):
        Path("in.txt").write_bytes(text.encode())
        return nmt("translate", trained, "-i", "in.txt", *options).out.split("\n")[:-1]

    return run


def test_blank_lines_stay_and_an_empty_file_gives_nothing(translate):
    assert [bool(line) for line in translate("a\n\n \nb")] == [True, False, False, True]
    assert translate("") == []


def test_lines_keep_their_order_in_any_batch_and_chunk(translate, monkeypatch):
    alone = [translate(sentence)[0] for sentence in SENTENCES]
    assert len(set(alone)) > 10
    assert translate("\n".join(SENTENCES)) == alone
    monkeypatch.setattr(translate_command, "_CHUNK_LINES", 7)
    assert translate("\n".join(SENTENCES), "--batch-size", 3) == alone


@pytest.fixture
def bars(monkeypatch):
    opened = []

    def bar(*arguments):
        opened.append(Bar(*arguments))
        return opened[-1]

    monkeypatch.setattr("nmt.system.progress_bar.Bar", bar)
    monkeypatch.setattr("nmt.translation.loaded_model._SOURCES_COUNTED", 10)
    monkeypatch.setattr(translate_command, "_CHUNK_LINES", 7)
    return opened


@pytest.mark.parametrize("name", ["in.txt", "in.md"])
def test_one_bar_covers_a_whole_file(nmt, trained, bars, name):
    Path(name).write_text("\n\n".join(SENTENCES))
    nmt("translate", trained, "-i", name, "--no-protect")
    (bar,) = bars
    assert bar.done == pytest.approx(bar.total, rel=0.2)
    assert bar.done > 100


def test_a_descriptor_is_read_once_with_a_bar_for_each_chunk(nmt, trained, translate, bars):
    expected = translate("\n".join(SENTENCES))
    with Path("in.txt").open() as stream:
        output = nmt("translate", trained, "-i", f"/dev/fd/{stream.fileno()}").out
    assert output.splitlines() == expected
    assert len(bars) > 3
    assert bars[-1].label == "Translating up to line 20"


def test_structured_text_is_refused_from_a_descriptor_too(nmt, trained):
    Path("in.txt").write_text('{\n  "dog": "Ein Hund rennt.",\n  "cat": "Eine Katze."\n}\n')
    with Path("in.txt").open() as stream:
        outcome = nmt("translate", trained, "-i", f"/dev/fd/{stream.fileno()}", status=2)
    assert "--format" in outcome.err


def test_a_bad_line_late_in_a_file_is_found_before_any_work(nmt, trained, bars):
    Path("in.txt").write_bytes("\n".join(SENTENCES).encode() + b"\nK\xe4se\n")
    outcome = nmt("translate", trained, "-i", "in.txt", status=2)
    assert "line 21" in outcome.err
    assert not outcome.out


def test_untidy_text_translates_as_clean_text(translate):
    clean = "Die Königin hört die Vögel."
    untidy = unicodedata.normalize("NFD", "\ufeffDie\xa0Königin\u2009hört  die\rVögel.\0\r\n")
    assert translate(untidy) == translate(clean)


def test_each_sentence_of_a_line_is_translated(translate):
    parts = translate("\n".join(SENTENCES[:3]))
    assert translate(" ".join(SENTENCES[:3])) == [" ".join(parts)]
    assert translate(" ".join(SENTENCES[:3]), "--no-split") != [" ".join(parts)]


def test_an_endless_sentence_is_cut_and_stays_on_its_line(nmt, trained, translate):
    Path("long.txt").write_text(f"Er lacht.\n{'der Hund ' * 1200}\nEr lacht.\n")
    outcome = nmt("translate", trained, "-i", "long.txt", "--beam", 1)
    first, long, last = outcome.out.splitlines()
    assert first == last != long
    assert "cut between words" in outcome.err


def test_the_output_may_replace_the_input_but_only_when_whole(nmt, trained, translate):
    expected = translate("Er lacht.\n")
    nmt("translate", trained, "-i", "in.txt", "-o", "out.gz")
    assert gzip.decompress(Path("out.gz").read_bytes()).decode().splitlines() == expected
    nmt("translate", trained, "-i", "in.txt", "-o", "in.txt")
    assert Path("in.txt").read_text(encoding="utf-8").splitlines() == expected
    Path("in.txt").write_bytes(b"ok\ncaf\xe9\n")
    assert "line 2" in nmt("translate", trained, "-i", "in.txt", "-o", "in.txt", status=2).err
    assert Path("in.txt").read_bytes() == b"ok\ncaf\xe9\n"
    assert nmt("translate", trained, "-i", "in.txt", "--encoding", "cp1252").out.count("\n") == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--beam", 0], "--beam=0: should be at least 1 and at most 256"),
        (["--batch-size", 0], "--batch-size=0"),
        (["--encoding", "hex"], "--encoding=hex"),
        (["-i", "absent.txt"], "absent.txt"),
        (["-o", "absent/out.txt"], "absent/out.txt"),
    ],
)
def test_a_wrong_option_is_named(nmt, trained, options, message):
    assert message in nmt("translate", trained, *options, status=2).err


@pytest.mark.parametrize(("option", "right"), [("--precision", "fp16"), ("--engine", "torch")])
def test_a_wrong_choice_lists_the_right_ones(nmt, trained, capsys, option, right):
    with pytest.raises(SystemExit, match="2"):
        nmt("translate", trained, option, "other")
    assert right in capsys.readouterr().err.splitlines()[-1]


def test_a_model_directory_moves_alone_and_says_what_is_wrong_with_it(nmt, trained, translate):
    expected = translate("Er lacht.")
    model = Path(shutil.copytree(trained / "model", "moved"))
    assert nmt("translate", model, "-i", "in.txt").out.splitlines() == expected

    def refusal():
        return nmt("translate", model, "-i", "in.txt", status=2).err

    (model / "checksums.json").unlink()  # as in format 1
    (model / "model.safetensors").write_bytes(b"junk")
    assert "model.safetensors is damaged" in refusal()
    (model / "tokenizer.model").write_bytes(b"junk")
    assert "tokenizer.model is damaged" in refusal()
    (model / "config.json").write_text(json.dumps({"format_version": 99}))
    assert "newer" in refusal()
    (model / "tokenizer.model").unlink()
    assert "incomplete: no tokenizer.model" in refusal()


def test_an_open_pipe_is_answered_at_once_and_a_closed_one_ends_quietly(trained, translate):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command_line("translate", trained), bufsize=0, **pipes) as process:
        process.stdin.write(b"Er lacht.\n")
        assert process.stdout.readline().decode().splitlines() == translate("Er lacht.")
        process.stdout.close()
        process.stdin.write(b"Er singt.\n")
        assert process.stderr.read() == b""
        assert process.wait() == 141


def test_the_locale_does_not_matter(trained, translate):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    text = "Die Königin hört 你好."
    process = run_process("translate", trained, input=text.encode(), env=os.environ | ascii_only)
    assert process.stdout.decode().splitlines() == translate(text)


def test_a_model_saved_in_half_precision_loads(nmt, trained, translate):
    weights = Path(shutil.copytree(trained / "model", "half"), "model.safetensors")
    translate("Er lacht.")
    for dtype in (torch.float16, torch.bfloat16):
        write_weights(
            weights, {name: each.to(dtype) for name, each in read_weights(weights).items()}
        )
        assert nmt("translate", "half", "-i", "in.txt").out.strip()


def test_search_halves_a_batch_that_is_too_large_for_the_memory(
    translate, nmt, trained, monkeypatch
):
    expected = translate("\n".join(SENTENCES))
    original = TorchEngine._search_batch

    def limited(engine, queries, options):
        if len(queries) * options.beam > 12:
            raise torch.OutOfMemoryError
        return original(engine, queries, options)

    monkeypatch.setattr(TorchEngine, "_search_batch", limited)
    assert translate("\n".join(SENTENCES)) == expected
    assert "smaller beam" in nmt("translate", trained, "-i", "in.txt", "--beam", 13, status=1).err


def test_segments_of_sgml_are_translated_as_lines(nmt, trained, translate):
    Path("news.sgm").write_text('<doc>\n<seg id="1">Er lacht.</seg><seg id="2"/>\n</doc>\n')
    assert nmt("translate", trained, "-i", "news.sgm").out.splitlines() == translate(
        "Er lacht.\n\n"
    )


def test_a_file_without_end_is_refused_by_every_command(nmt, trained):
    with Path("huge.txt").open("wb") as file:
        file.write(b"a" * 2_000_000)
        file.truncate(2**30)  # sparse, so it costs no disk
    commands = [
        ["translate", trained, "-i", "huge.txt"],
        ["score", trained, "--source", "huge.txt", "--target", "huge.txt"],
        ["translate", trained, "--glossary", "huge.txt"],
        ["evaluate", "--hypotheses", "huge.txt", "--reference", "huge.txt"],
        ["prepare", "data.train=huge.txt", "data.source_lang=de", "data.target_lang=en"],
    ]
    for command in commands:
        assert "limit of 1,000,000" in nmt(*command, status=2).err
