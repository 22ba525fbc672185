"""Eole is not installed here, so these run only the benchmarks that do not need it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from nmt.config.architectures import TransformerSettings
from nmt.system.files import write_lines
from scripts.bench import counting, glossary, harness, placeholders, quality, readers, training
from scripts.bench.__main__ import main, parse
from scripts.bench.harness import Turn
from scripts.bench.probes import Probes
from tests.helpers import ROOT, demo_lines, write_sides

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")

RATIO_AND_MEMORY = r" .* \d+\.\d\d \(.* MB"
# This worker speaks the first release's protocol by itself, and keeps the job that it was given.
BASELINE_WORKER = """
import os, sys
open("job.json", "w").write(sys.argv[1])
with os.fdopen(int(os.environ["BENCH_REPLIES"]), "w", buffering=1) as replies:
    print("ready", file=replies)
    for _ in sys.stdin:
        print('{"amount": 500, "seconds": 1, "peak_megabytes": 7, "note": "old"}', file=replies)
"""


@pytest.fixture
def bench(capsys, monkeypatch):
    """Run a benchmark, check its first line, and return the rest."""
    for module in ("glossary", "layers"):  # tuning would change the process for later tests
        monkeypatch.setattr(f"scripts.bench.{module}.tune_process", lambda: None)

    def run(*arguments):
        capsys.readouterr()
        main([str(each) for each in arguments])
        first, rest = capsys.readouterr().out.split("\n", 1)
        assert re.fullmatch(r".+ \(.+\); .+; torch \d.+", first)
        return rest

    return run


def turns(*rates):
    return [Turn(rate, seconds=1) for rate in rates]


def test_a_ratio_is_taken_within_each_round(capsys):
    harness.print_comparison({"nmt": turns(200, 900, 1000), "peer": turns(100, 900, 250)}, "")
    assert "2.00 (1.00 to 4.00)" in capsys.readouterr().out


def test_the_order_alternates_and_the_warm_up_does_not_count():
    clock = iter(turns(*range(8)))
    results = harness.take_turns({"a": clock.__next__, "b": clock.__next__}, rounds=3)
    assert results == {"a": turns(2, 5, 6), "b": turns(3, 4, 7)}


def test_a_commands_memory_includes_its_children_and_a_failure_shows_its_output():
    child = "import time; held = b'x' * 80_000_000; time.sleep(0.3)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert harness.run_command([sys.executable, "-c", parent]).peak_megabytes > 80
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        harness.run_command([sys.executable, "-c", "1 / 0"])


def test_only_a_system_that_is_still_speeding_up_gets_a_warning(capsys):
    warm_up = {"nmt": turns(100, 300, 400, 400), "Eole": turns(100, 100, 200, 200)}
    last_rates = training.print_warm_up(warm_up, updates_per_turn=25)
    training.warn_if_cold(last_rates, {"nmt": turns(410), "Eole": turns(300)})
    printed = capsys.readouterr().out
    assert re.search(r"update +50 +100\n +nmt +200 +400 ", printed)
    assert re.findall(r"Warning: (\w+) was (\d+%)", printed) == [("Eole", "50%")]


def test_a_benchmark_is_named_first_or_by_the_older_option():
    assert parse(["decoding", "a=b", "--rounds=2", "c=d"]).overrides == ["a=b", "c=d"]
    older = parse(["a=b", "--only", "quality", "--minutes", "2", "--shape", "base", "c=d"])
    assert (older.names, older.minutes, older.overrides) == (["quality"], [2], ["a=b", "c=d"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["speed"], "no benchmark speed"), (["training", "a=b", "--baseline=."], "not a checkout")],
)
def test_a_wrong_name_or_baseline_is_refused(capsys, arguments, message):
    with pytest.raises(SystemExit):
        parse(arguments)
    assert message in capsys.readouterr().err


def test_the_baseline_gets_absolute_paths():
    overrides = ["data.train=[a,ü]", "data.valid=c", "data.source_lang=de", "data.target_lang=en"]
    settings = harness.compose(*overrides)
    absolute = training.with_absolute_paths(overrides, settings)
    assert all(str(Path.cwd()) in each for each in absolute[:2])
    assert harness.compose(*absolute) == settings


def test_quality_names_a_shape_and_our_shortest_run_that_reaches_the_goal():
    shape = quality.describe_shape(TransformerSettings(decoder_layers=2), 8000)
    assert shape == "6+2 layers, d_model 512, d_ff 2,048, vocabulary 8,000"
    assert "takes 2 minutes: 0.50 of its time" in quality.verdict([1, 2, 4], [29.9, 30, 35], 30)
    assert quality.verdict([1, 2], [10, 20], goal=30).startswith("No run")


def test_every_layer_is_timed_at_every_length(bench):
    options = ["--width=8", "--window=2", "--rounds=1", "--device=cpu", "--plot=out.png"]
    rows = bench("layers", *options, "--lengths", 8, 64).splitlines()[2:]
    assert [(row.split()[0], row.count("(")) for row in rows] == [("8", 4), ("64", 4)]
    assert Path("out.png").exists()


def test_a_glossary_takes_the_words_that_the_output_misses():
    sources = ["Hund läuft", "Hund sitzt"]
    references = ["hound runs", "hound sits"]
    assert glossary.missed_terms(sources, references, ["dog", "hound"], 5) == {"Hund": "hound"}
    assert glossary.missed_terms(sources, references, references, 5) == {}


def test_a_probe_holds_what_training_never_saw():
    probes = Probes(["Anna hat 12 Äpfel"], ["Ein Mann sieht zwei Hunde."], count=4)
    news = ["Der Zahnarzt traf Anna und Ortrud."], ["The dentist met Anna and Ortrud."]
    assert [each.text for each in probes.names(*news)] == ["Ortrud sieht zwei Hunde."]
    assert [each.text for each in probes.nouns(*news)] == ["Ein Zahnarzt sieht zwei Hunde."]
    numbers = probes.numbers()
    assert len(numbers) == 4
    assert all(each.new != "12" and f" {each.new} " in each.text for each in numbers)


@pytest.mark.parametrize(
    ("translation", "is_kept"),
    [("%2 %s %d %1", True), ("%1 %2 %d %s", False), ("%1 %2 %s", False), ("%1 %2 %s %d %s", False)],
)
def test_placeholders_count_as_kept_only_in_a_valid_order(translation, is_kept):
    assert placeholders.keeps_placeholders("%1 %2 %s %d", translation) == is_kept


@pytest.mark.slow
def test_the_checks_are_measured_on_probes_and_on_news(bench, trained):
    write_sides("own", ["Ein Mann sieht zwei Hunde."], ["A man sees two dogs."])
    write_sides("news", ["Der Zahnarzt traf Ortrud um 8."], ["The dentist met Ortrud at 9."])
    write_sides("twice", ["Der Hund."] * 2, ["The dog dog.", "A dog that that dog sees."])
    doubled = "--doubled", trained, "twice"
    printed = bench("checks", trained, "own", "own", "own", "news", "--probes=2", *doubled)
    assert re.search(r"Repair changes . of 1 lines", printed)
    assert "1 of the 2 with another doubled word" in printed
    assert re.search(r"2 unseen numbers, with repair: .* 0 neither", printed)
    assert "100.0% of the news is flagged" in printed
    assert "into de: 100.0% fail the number check" in printed


@pytest.mark.slow
def test_placeholders_survive_only_with_protection(bench, trained, monkeypatch):
    monkeypatch.setattr(placeholders, "EXTREMES", {"tags": (2, lambda text, n: "<i>" * n + text)})
    Path("messages").write_text("Der Hund sieht den König.\nDer Hund sieht %(name)s.\n")
    printed = bench("placeholders", trained, "messages")
    assert re.findall(r"protect=(\w+): (\d) lines", printed) == [("False", "1"), ("True", "0")]


@pytest.mark.slow
def test_a_glossary_makes_every_matched_term_appear(bench, trained):
    write_sides("valid", ["Der Hund schläft.", "Ein Hund singt."], ["The hound.", "A hound."])
    printed = bench("glossary", trained, "valid.de", "valid.en", "--rounds=1")
    assert "1 terms: Hund=hound" in printed
    assert re.findall(r"(\d) terms appear", printed) == ["0", "2", "0", "2"]


@pytest.mark.slow
def test_spans_survive_only_with_protection(bench, trained):
    write_sides("test", demo_lines("test.de", 3), demo_lines("test.en", 3))
    printed = bench("protection", trained, "test.de")
    assert re.findall(r"protect=(\w+): (\d) of 3", printed) == 2 * [("False", "0"), ("True", "3")]


@pytest.mark.slow
def test_preparing_measures_two_corpora_without_repeated_pairs(bench):
    write_sides("in", demo_lines("train.de", 40), demo_lines("train.en", 40))
    printed = bench("preparing", "in.de", "in.en", "--pairs=600", "--keep=kept")
    assert re.findall(r"(\d+) pairs: .* peak [1-9]", printed) == ["60", "600"]
    assert len(set(Path("kept/600.de").read_text().splitlines())) == 600


@pytest.mark.slow
def test_each_kind_of_synthetic_fault_is_counted(bench):
    write_sides("in", demo_lines("train.de", 900), demo_lines("train.en", 900))
    Path("fr").write_text("Nous avons mangé des pommes dans le jardin.\n")
    printed = bench("misalignment", "in", "de", "en", "--foreign=fr")
    shares = {kind: float(share) for kind, share in re.findall(r"  (\w+): (.*)%", printed)}
    assert shares.pop("clean") < 2 < 50 < min(shares.values())


@pytest.mark.slow
def test_a_reader_is_measured_in_a_process_without_torch(bench, monkeypatch):
    monkeypatch.setattr(readers, "WRITERS", {"TMX": readers.WRITERS["TMX"]})
    write_sides("in", ["Hund"], ["dog"])
    name, *_, megabytes = bench("readers", "in.de", "in.en", "--pairs=5").splitlines()[1].split()
    assert name == "TMX"
    assert 10 < int(megabytes) < 200


@pytest.mark.slow
def test_training_is_compared_with_a_baseline_and_the_plain_loop(bench, tiny_run):
    for package in ("old/nmt", "old/scripts", "old/scripts/bench"):
        Path(package).mkdir(parents=True)
        Path(package, "__init__.py").touch()
    Path("old/scripts/bench/training_worker.py").write_text(BASELINE_WORKER)
    options = ["--baseline=old", "--peer=plain", "--rounds=1", "--updates=1", "--warm-updates=1"]
    printed = bench("training", *tiny_run, *options)
    assert re.search(r"baseline +500 \(500 to 500\) .* 7 MB  old", printed)
    assert re.search(rf"nn\.Transformer{RATIO_AND_MEMORY}", printed)
    assert re.search(r"we use \d+%", printed)
    job = json.loads(Path("old/job.json").read_text())
    assert job.keys() == {"overrides", "updates", "warm_updates", "loop"}


@pytest.mark.slow
def test_decoding_is_compared_with_ctranslate2(bench, tiny_run, trained):
    options = [f"--model={trained}", "--sentences=4", "--rounds=1"]
    printed = bench("decoding", *tiny_run, *options, f"--peers-python={sys.executable}")
    assert len(re.findall(f"CTranslate2, fp32{RATIO_AND_MEMORY}", printed)) == 3
    assert "greedy lines like torch's" in printed
    assert "times the first" in printed


@pytest.mark.slow
def test_the_command_is_compared_with_ctranslate2(bench, trained):
    options = [f"--text={trained / 'test.src'}", "--sentences=4", "--rounds=1"]
    printed = bench("engines", str(trained), *options)
    assert len(re.findall(f"CTranslate2, fp32{RATIO_AND_MEMORY}", printed)) == 2
    assert "torch imported: True" in printed
    assert re.search(r"greedy, int8 +\d", printed)


@pytest.mark.slow
def test_a_pretrained_model_is_compared_with_both_peers(bench, tmp_path):
    from tests.pretrained.tiny_models import SOURCES, TARGETS, t5

    (folder := tmp_path / "t5").mkdir()
    for part in t5(folder, num_layers=1, num_decoder_layers=1):
        part.save_pretrained(folder)
    for language, lines in (("de", SOURCES), ("en", TARGETS)):
        write_lines(tmp_path / f"few.{language}", lines[:8])
        write_lines(tmp_path / f"train.{language}", lines)
    files = tmp_path / "few.de", tmp_path / "few.en"
    printed = bench(
        "pretrained", folder, *files, "--source-lang=de", "--target-lang=en", "--rounds=1"
    )
    assert re.search(f"transformers' generate{RATIO_AND_MEMORY}", printed)
    assert len(re.findall(r"BLEU \d", printed)) == 2
    settings = f"train.init_from={folder}", f"data.train={tmp_path / 'train'}"
    printed = bench("fine_tuning", *settings, "--rounds=1", "--updates=1")
    assert re.search(f"plain transformers loop{RATIO_AND_MEMORY}", printed)
    assert len(set(re.findall(r"(\d+) tokens a turn", printed))) == 1


@pytest.mark.slow
def test_each_command_on_a_large_model_gets_its_peak_memory(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("NMT_CACHE", "restored afterwards")
    monkeypatch.setattr("scripts.bench.large_model._PARTS", {"LoRA": ["train.lora_rank=2"]})
    write_sides(tmp_path / "train", demo_lines("train.de", 200), demo_lines("train.en", 200))
    corpus = f"data.train={tmp_path / 'train'}", "data.source_lang=de", "data.target_lang=en"
    printed = bench("large_model", *corpus, "--width=16", "--vocabulary=8100")
    assert len(re.findall(r"[1-9]\d+ MB +\d+ s", printed)) == 3


@pytest.mark.slow
def test_mbr_and_the_report_are_timed(bench, trained):
    source, reference, output = (trained / f"test.{part}" for part in ("src", "ref", "hyp"))
    assert "Choosing took 0." in bench("mbr", trained, source, reference, "--candidates=4")
    texts = f"--reference={reference}", f"--source={source}"
    assert "times ours" in bench("report", output, reference, *texts, "--rounds=1")


@pytest.mark.slow
def test_a_base_update_stays_within_its_operations_and_bytes():
    operations, flop, moved = map(sum, zip(*counting.count([])["phases"].values(), strict=True))
    assert 9e12 < flop < 11e12  # 6 for each of 63 million weights and 25,000 tokens, and padding
    assert operations <= 1000
    assert 20e9 < moved <= 55e9


@pytest.mark.slow
def test_the_hosts_time_is_split_into_the_loader_and_the_calls(tiny_run):
    corpus = [each for each in tiny_run if each.startswith("data.")]
    command = [sys.executable, "-m", "scripts.bench", "host", *corpus, "--updates=2"]
    printed = subprocess.check_output([*command, "tokenizer.vocab_size=500"], cwd=ROOT, text=True)
    assert re.search(r"the loader +\d.*\n +the fused path +\d.* with the loader", printed)


def test_the_documents_benchmark_empties_fills_and_grows_a_file(trained, capsys):
    Path("a.po").write_text('msgid ""\nmsgstr ""\n\nmsgid "Ein Hund."\nmsgstr "A dog."\n')
    main(["documents", str(trained), "a.po", "--grow", "a.po", "--rounds=1"])
    out = capsys.readouterr().out
    assert "1 of 1 filled" in out and "chrF" in out and "without the model" in out
