import inspect
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import pytest
import torch

import nmt as package
from nmt import Translator, UserError
from nmt.cli import translate as translate_command
from nmt.engines.auto_engine import AutoEngine
from nmt.translation.steps import threads
from nmt.translation.translator import TranslateOptions
from tests.helpers import demo_lines

LINES = [*demo_lines("test.de", 12), "", "Er lacht. Sie sieht {name}.", "Er lacht.", "Er lacht."]


@pytest.fixture(scope="module")
def translator(trained):
    return Translator.load(str(trained))


@pytest.fixture(autouse=True)
def source_file():
    Path("in.txt").write_bytes("\n".join(LINES).encode())


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        (
            "--beam 2 --length-penalty 2 --no-split",
            {"beam": 2, "length_penalty": 2, "split": False},
        ),
        ("--no-repeat-ngram 1 --no-protect", {"no_repeat_ngram": 1, "protect": False}),
        ("--sample", {"sample": True}),
        (
            "--temperature 2 --top-k 9 --top-p 0.9 --seed 7",
            {"temperature": 2, "top_k": 9, "top_p": 0.9, "seed": 7},
        ),
    ],
)
def test_it_gives_the_commands_lines(nmt, trained, translator, monkeypatch, flags, options):
    monkeypatch.setattr(translate_command, "_CHUNK_LINES", 5)
    lines = translator.translate(iter(LINES), **options)
    assert nmt("translate", trained, "-i", "in.txt", *flags.split()).out.splitlines() == lines
    assert (lines == translator.translate(LINES)) == (not options)


def test_n_best_lists_are_distinct_ranked_and_start_with_the_translation(translator):
    lists = translator.n_best(LINES, 4)
    # A longer search can find a better repair for a line that loops or has lost something.
    unrepaired = translator.n_best(LINES, 4, protect=False)
    alone = {
        n: best.text
        for n, (best,) in enumerate(translator.n_best(LINES, 1))
        if not (best.missing or "number" in best.flags or any(flag.lost for flag in best.flags))
        and "repeats" not in unrepaired[n][0].flags
    }
    assert len(alone) > 3
    assert {n: lists[n][0].text for n in alone} == alone
    for some in lists:
        assert 1 <= len({each.text for each in some}) == len(some) <= 4
        assert [each.score for each in some] == sorted((each.score for each in some), reverse=True)
    # Repair drops the faulty translations that outscore its choice. Without it, each list is full.
    assert list(map(len, unrepaired)) == [4 if line else 1 for line in LINES]
    assert sum(len(some) == 4 for some in lists) > len(LINES) / 2
    assert len(translator.n_best(LINES[:1], 9)[0]) == 9  # the beam widens to suit


def test_a_split_lines_list_holds_the_best_combinations(translator):
    first, second, both = translator.n_best([*LINES[:2], " ".join(LINES[:2])], 3)
    every = sorted(
        ((a.score + b.score, f"{a.text} {b.text}") for a in first for b in second), reverse=True
    )
    assert [each.text for each in both] == [text for _, text in every[:3]]
    assert both[0].tokens == first[0].tokens + second[0].tokens


def test_the_command_writes_n_lines_or_one_of_json_for_each_line(nmt, trained, translator):
    lists = translator.n_best(LINES, 3)
    command = ["translate", trained, "-i", "in.txt"]
    padded = [[*(each.text for each in some), "", ""][:3] for some in lists]
    assert nmt(*command, "--n-best", 3).out.splitlines() == [t for some in padded for t in some]
    rows = map(json.loads, nmt(*command, "--n-best", 3, "--json").out.splitlines())
    for row, some in zip(rows, lists, strict=True):
        assert row.pop("n_best") == [asdict(each) | {"missing": []} for each in some]
        assert row == asdict(some[0]) | {"missing": []}
    assert "n_best" not in nmt(*command, "--json").out


def test_equal_lines_get_samples_of_their_own(translator):
    assert len(set(translator.translate(["Er lacht."] * 9, temperature=3))) > 5


def test_scoring_a_translation_gives_the_score_of_its_search(translator):
    found = [best for (best,) in translator.n_best(LINES[:12], 1)]
    scored = translator.score(LINES[:12], [each.text for each in found])
    # Search can spell a text in other tokens than the tokenizer does.
    assert sum(abs(a.score - b.score) < 1e-4 for a, b in zip(found, scored, strict=True)) > 8


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [
        ("Er lacht.", {}, "list of strings"),
        (["a", None], {}, "line 2, is not text"),
        (["\ud83d"], {}, "line 1, is not text"),
        (["a" * 1_000_001], {}, "over the limit"),
        (["a"], {"beams": 2}, "Did you mean beam"),
        (["a"], {"beam": 0}, "beam=0: should be at least 1 and at most 256"),
        (["a"], {"top_p": 1.5}, "top_p=1.5: should be over 0 and at most 1"),
        (["a"], {"top_k": 2, "beam": 4}, "leave out beam"),
        (["a"], {"top_k": 2, "sample": False}, "turned off"),
        (["a"], {"sample": True, "glossary": {"a": "b"}}, "beam search"),
        (["a"], {"n_best": 3}, "the method n_best"),
        (["a"], {"seed": 3}, "only sampling"),
        (["a"], {"glossary": [("a", "b")]}, "a path or a mapping"),
    ],
)
def test_wrong_input_is_refused(translator, lines, options, cause):
    with pytest.raises(UserError, match=cause):
        translator.translate(lines, **options)


def test_a_wrong_way_to_open_a_model_is_named(trained):
    with pytest.raises(UserError, match=r"Translator\.load"):
        Translator(trained)
    with pytest.raises(UserError, match="each model is an argument"):
        Translator.load([trained, trained])


def test_threads_may_share_it_and_torchs_state_stays_as_it_was(trained, translator):
    expected = translator.translate(LINES)
    before = (torch.get_num_threads(), torch.get_rng_state())
    shared = Translator.load(trained)
    with ThreadPoolExecutor(4) as pool:
        assert all(
            pool.map(lambda n: shared.translate(LINES, batch_size=n) == expected, range(1, 9))
        )
    assert torch.get_num_threads() == before[0]
    assert torch.equal(torch.get_rng_state(), before[1])


def test_importing_and_using_it_changes_no_global_state(trained):
    code = """
import logging, os, random, signal, sys
tiny = float("1e-310")  # as a constant, Python would halve it only once
def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    loggers = [(each.level, each.handlers[:]) for each in map(logging.getLogger, ("", "nmt"))]
    return dict(os.environ), random.getstate(), handlers, loggers, sys.stdout.encoding, tiny * 0.5
before = state()
import nmt
assert "pydantic" not in sys.modules
from nmt import *
assert "torch" not in sys.modules and state() == before
import torch
before = state()
Translator.load(sys.argv[1]).n_best(["Er lacht."], 1)
assert state() == before and torch.is_grad_enabled()
"""
    assert (
        subprocess.check_output([sys.executable, "-c", code, trained], stderr=subprocess.STDOUT)
        == b""
    )


def test_the_public_names_are_documented():
    assert all(inspect.getdoc(getattr(package, name)) for name in package.__all__)
    assert all(
        f"{name}:" in Translator.translate.__doc__ for name in TranslateOptions.__annotations__
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_after_a_fork_torch_works_and_ctranslate2_names_the_remedy(trained):
    code = """
import multiprocessing, sys, torch
from nmt import Translator, UserError
torch.set_num_threads(2)
ours, theirs = (Translator.load(sys.argv[1], engine=e) for e in ("torch", "ctranslate2"))
expected, _ = ours.translate(["Er lacht."]), torch.ones(10**6).exp()
def child():
    assert ours.translate(["Er lacht."]) == expected and torch.ones(10**6).exp().all()
    try:
        theirs.translate(["Er lacht."])
    except UserError as error:
        print(error)
process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
process.start()
process.join(60)
"""
    assert "after the fork" in subprocess.check_output(
        [sys.executable, "-c", code, trained], text=True
    )


def test_parts_in_threads_give_the_results_of_one_call(trained, monkeypatch):
    translator = Translator.load(trained, engine="auto", device="cpu")
    lines = [*demo_lines("test.de", 30), "", "Er lacht. Sie lacht."]
    expected = translator.translate(lines, beam=1)
    calls = []
    monkeypatch.setattr(threads, "_PART_CHARACTERS_PER_CORE", 200 // threads.usable_cores())
    search = AutoEngine.search
    monkeypatch.setattr(AutoEngine, "search", lambda *a: calls.append(1) or search(*a))
    assert translator.translate(lines, beam=1) == expected
    assert len(calls) > 3
