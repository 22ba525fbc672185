"""The torch engine's speed on the CPU, beside CTranslate2 or an earlier nmt.

    python -m scripts.bench decoding data.train=corpus/train data.source_lang=de data.target_lang=en

Without --baseline, it also checks that an export translates as we do, and that the time of
`nmt translate` grows linearly with the file.
"""

import statistics
from argparse import ArgumentParser, Namespace
from itertools import cycle, islice
from pathlib import Path

import torch

from nmt import Translator
from nmt.config.settings import SearchSettings
from nmt.engines.conversion import write_export
from nmt.models import build_model
from nmt.store.model_config import ModelConfig
from nmt.store.saving import save_model
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network
from nmt.system.files import remove, write_lines
from nmt.system.workers import usable_cores
from nmt.text.metrics import Scorer
from scripts.bench import harness
from scripts.bench.harness import Worker, prepared
from scripts.bench.training import SHAPES

BEAM = 4


def add_arguments(parser: ArgumentParser) -> None:
    harness.add_corpus_arguments(parser)
    harness.add_rounds(parser)
    harness.add_baseline(parser)
    add = parser.add_argument
    add("--sentences", type=harness.positive, default=10_000, help="to decode in a turn")
    add("--model", type=Path, help="to decode with (default: train one for the longest budget)")
    add("--minutes", type=float, action="append", help="a time budget for training (longest: 5)")


def run(arguments: Namespace) -> None:
    harness.print_machine()
    model = (arguments.model or harness.trained(arguments, max(arguments.minutes or [5]))).resolve()
    corpus = prepared(harness.compose(*arguments.overrides))
    count = arguments.sentences
    sources = [source for source, _ in islice(corpus.text.training_pairs(), count)]
    lines = list(islice(cycle(sources), count))
    _race(arguments, model, lines, count, "in a file")
    _race(arguments, model, lines[: 1 + count // 50], 1, "one at a time")
    _race_at_base_shape(arguments, 1 + count // 40)
    if not arguments.baseline:
        _check_export(model, corpus.text.evaluation_pairs("test"))
        _check_scaling(model, arguments.folder / "text", lines[: 1 + count // 2])


def _race(arguments: Namespace, model: Path, lines: list[str], at_once: int, how: str) -> None:
    stored = StoredModel.read(model)
    text = arguments.folder / "text"
    write_lines(text, lines)
    job = {"model": str(model), "text": str(text), "at_once": at_once, "beam": BEAM}
    workers = {"nmt, fp32": Worker("decoding_worker", job)}
    if arguments.baseline:
        workers["baseline, fp32"] = Worker("decoding_worker", job, checkout=arguments.baseline)
    else:
        python = harness.peers_python(arguments)
        export = arguments.folder / "export"
        remove(export)
        write_export(stored, export, "fp32")
        job = job | {"model": str(export), "cores": usable_cores()}
        job |= stored.config.search.model_dump(include={"max_length_ratio", "max_extra_tokens"})
        for name, kind in {"CTranslate2, fp32": "float32", "CTranslate2, int8": "int8"}.items():
            workers[name] = Worker("ctranslate2_worker", job | {"type": kind}, python)
    size = load_network(stored).count_parameters()
    print(f"\nBeam {BEAM} on {len(lines):,} sentences {how}; {size:,} parameters", flush=True)
    with harness.started(workers) as systems:
        # The warm-up is a whole turn, so every batch shape has been seen before the timing starts.
        results = harness.take_turns(systems, arguments.rounds, warm_up=1)
    harness.print_comparison(results, "sentences/s")


def _race_at_base_shape(arguments: Namespace, sentences: int) -> None:
    """Random weights never emit EOS. The sources have one length, so all stop at the same cap."""
    settings = harness.compose(*SHAPES["base"], *arguments.overrides)
    corpus = prepared(settings)
    sources = [source for source, _ in islice(corpus.text.training_pairs(), 100 * sentences)]
    lengths = [len(ids) for ids in corpus.tokenizer.encode(sources)]
    usual = statistics.mode(lengths)
    alike = [source for source, length in zip(sources, lengths, strict=True) if length == usual]
    search = SearchSettings(max_extra_tokens=2)
    config = ModelConfig.of(settings).model_copy(update={"search": search})
    torch.manual_seed(0)
    model = build_model(settings.model, len(corpus.tokenizer))
    folder = arguments.folder / "base"
    save_model(folder, config, corpus.tokenizer, model.state_dict())
    how = f"of {usual} tokens, at the base shape with random weights"
    _race(arguments, folder, list(islice(cycle(alike), sentences)), sentences, how)


def _check_export(model: Path, test: list[tuple[str, str]]) -> None:
    sources, references = zip(*test, strict=True)
    print(f"\nThe export, on the {len(test):,} test sentences")
    ours = None
    for engine, precision in (("torch", "fp32"), ("ctranslate2", "fp32"), ("ctranslate2", "int8")):
        translator = Translator.load(model, device="cpu", precision=precision, engine=engine)
        greedy, beam = (translator.translate(sources, beam=n, split=False) for n in (1, BEAM))
        ours = ours or greedy
        equal = statistics.mean(a == b for a, b in zip(ours, greedy, strict=True))
        bleu = Scorer([references], translator.target_lang).bleu(beam)
        name = f"{engine}, {precision}"
        print(f"  {name:28}BLEU {bleu:.2f} with beam {BEAM}; greedy lines like torch's {equal:.1%}")


def _check_scaling(model: Path, text: Path, lines: list[str]) -> None:
    print("\n`nmt translate` on a file, start-up included")
    seconds = []
    for times in (1, 10):
        write_lines(text, lines * times)
        turn = harness.run_nmt("translate", model, "-i", text, "--device=cpu", "--engine=torch")
        seconds.append(turn.seconds)
        print(
            f"  {len(lines) * times:8,} lines{turn.seconds:8.1f} s, "
            f"{turn.seconds / seconds[0]:4.1f} times the first{turn.peak_megabytes:8,.0f} MB"
        )
