"""Test BLEU against minutes of training, beside Eole.

    python -m scripts.bench quality data.train=corpus/train data.source_lang=de data.target_lang=en

Each time budget is a run of its own, with a whole learning rate schedule. Our recipe chooses a
model shape for each budget, while Eole keeps one shape.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from nmt.config.architectures import Architecture
from nmt.job.preparation import Prepared
from nmt.store.stored_model import StoredModel
from nmt.system.files import read_json
from nmt.system.text_file import TextFile
from nmt.text.metrics import Scorer
from scripts.bench import eole_peer, harness
from scripts.bench.harness import Worker, run_command
from scripts.plot_bleu import plot

BUDGETS = [0.625, 1.25, 2.5, 5]


def add_arguments(parser: ArgumentParser) -> None:
    harness.add_corpus_arguments(parser)
    add = parser.add_argument
    add("--minutes", type=float, action="append", help=f"a time budget (default: {BUDGETS})")
    add("--plot", type=Path, metavar="FILE", help="draw BLEU against minutes")


def run(arguments: Namespace) -> None:
    runtime = harness.training_runtime(arguments)
    machine = harness.print_machine(runtime)
    python = harness.peers_python(arguments)
    settings = harness.compose(*eole_peer.BEST_SMALL_SHAPE, *arguments.overrides)
    corpus = harness.prepared(settings)
    budgets = sorted(arguments.minutes or BUDGETS)
    print("\nTest BLEU with beam 4, by minutes of training")
    print(f"  Eole's shape: {describe_shape(settings.model, len(corpus.tokenizer))}")
    print(f"  {'minutes':>8}{'nmt':>8}{'Eole':>8}  nmt's shape", flush=True)
    ours = []
    theirs = []
    for minutes in budgets:
        config = eole_peer.write_config(
            arguments.folder / f"eole-{minutes:g}", settings, corpus, runtime
        )
        run_dir = harness.trained(arguments, minutes)
        ours.append(read_json(run_dir / "results.json")["test"]["bleu"])
        theirs.append(_eole_bleu(python, config, minutes, corpus, settings.data.target_lang))
        stored = StoredModel.read(run_dir)
        shape = describe_shape(stored.config.architecture, len(stored.tokenizer))
        print(f"  {minutes:8g}{ours[-1]:8.2f}{theirs[-1]:8.2f}  {shape}", flush=True)
    print(f"  {verdict(budgets, ours, theirs[-1])}")
    if arguments.plot:
        figure = plot(budgets, {"nmt": ours, "Eole": theirs}, machine)
        figure.axes[0].axhline(theirs[-1], color="grey", linestyle=":", linewidth=1)
        figure.savefig(arguments.plot)


def describe_shape(model: Architecture, vocabulary: int) -> str:
    widths = model.model_dump(include={"d_model", "d_ff", "d_hidden"})
    return (
        f"{model.encoder_layers}+{model.decoder_layers} layers, "
        + "".join(f"{name} {width:,}, " for name, width in widths.items())
        + f"vocabulary {vocabulary:,}"
    )


def verdict(budgets: list[float], ours: list[float], goal: float) -> str:
    reached = [minutes for minutes, bleu in zip(budgets, ours, strict=True) if bleu >= goal]
    if not reached:
        return f"No run of ours reaches Eole's {goal:.2f}."
    return (
        f"Our shortest run that reaches Eole's {goal:.2f} takes {reached[0]:g} minutes: "
        f"{reached[0] / budgets[-1]:.2f} of its time."
    )


def _eole_bleu(python: str, config: Path, minutes: float, corpus: Prepared, language: str) -> float:
    folder = config.parent
    tokenizer = corpus.tokenizer
    sources, references = zip(*corpus.text.evaluation_pairs("test"), strict=True)
    if not (folder / "test.out").exists():
        job = {"config": str(config), "minutes": minutes}
        run_command(Worker("eole_worker", job, python).command)
        eole_peer.write_pieces(folder / "test.in", sources, tokenizer)
        files = {"model_path": "model", "src": "test.in", "output": "test.out"}
        options = [f"--{option}={folder / name}" for option, name in files.items()]
        search = ["--beam_size=4", "--batch_size=64", "--compute_dtype=fp32"]
        run_command([python, "-m", "eole.bin.main", "predict", *options, *search])
    lines = TextFile(str(folder / "test.out"), "utf-8")
    hypotheses = [tokenizer.decode(tokenizer.ids_of(line.split())) for line in lines]
    return Scorer([references], language).bleu(hypotheses)
