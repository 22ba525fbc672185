"""Training speed and memory, beside Eole, a plain torch loop or an earlier nmt.

    python -m scripts.bench training data.train=corpus/train data.source_lang=de data.target_lang=en

All systems get the same model shape, subwords, precision and target tokens per update.
"""

import json
import math
import statistics
from argparse import ArgumentParser, Namespace

from nmt.config.request import keys_that, values_of
from nmt.config.section import Is
from nmt.config.settings import Settings
from nmt.system.workers import chunked
from scripts.bench import eole_peer, harness
from scripts.bench.flops import flops_per_target_token
from scripts.bench.harness import Results, Worker, positive, spread, take_turns

STRETCH = 50  # the warm-up's rate is reported once in this many updates
CLEARLY_FASTER = 1.1

# The micro-batch size is fixed, because all systems hold their memory on the GPU at once.
_PAPER = ["tokenizer.vocab_size=37000", "train.batch_tokens=25000"]
SHAPES = {
    "reference": [
        "model.d_model=256",
        "model.d_ff=1024",
        "model.heads=4",
        "model.encoder_layers=3",
        "model.decoder_layers=3",
        "model.dropout=0.1",
        "tokenizer.vocab_size=8000",
        "train.batch_tokens=2048",
    ],
    "base": ["model=transformer_base", *_PAPER, "train.piece_tokens=32768"],
    "big": ["model=transformer_big", *_PAPER, "train.piece_tokens=16384"],
}
PEERS = {
    "eole": "Eole",
    "plain": "nn.Transformer",
    "plain-trimmed": "nn.Transformer, trimmed",
    "nmt-compiled": "nmt, torch.compile",
}


def add_arguments(parser: ArgumentParser) -> None:
    harness.add_corpus_arguments(parser)
    harness.add_rounds(parser)
    harness.add_baseline(parser)
    add = parser.add_argument
    add("--shape", choices=SHAPES, default="reference", help="of the model that is trained")
    add("--peer", action="append", choices=PEERS, help="default: eole; on a GPU, plain")
    add("--updates", type=positive, default=10, help="in a turn")
    add("--warm-updates", type=positive, default=300, help="before the timed rounds")


def run(arguments: Namespace) -> None:
    runtime = harness.training_runtime(arguments)
    harness.print_machine(runtime)
    default_peers = [] if arguments.baseline else ["eole" if runtime.is_cpu else "plain"]
    peers = arguments.peer or default_peers
    overrides = [*SHAPES[arguments.shape], *arguments.overrides]
    settings = harness.compose(*overrides)
    corpus = harness.prepared(settings)

    # A worker runs its first update, which loads the corpus, by itself. The rest of the warm-up
    # is taken in turns, so that we see its rate.
    job = {"overrides": overrides, "updates": arguments.updates, "warm_updates": 1}
    workers = {"nmt": Worker("training_worker", job | {"loop": "nmt"})}
    if arguments.baseline:
        own = {"loop": "nmt", "overrides": with_absolute_paths(overrides, settings)}
        workers["baseline"] = Worker("training_worker", job | own, checkout=arguments.baseline)
    for peer in peers:
        if peer == "eole":
            python = harness.peers_python(arguments)
            folder = arguments.folder / "eole-speed"
            config = eole_peer.write_config(folder, settings, corpus, runtime)
            workers[PEERS[peer]] = Worker("eole_worker", job | {"config": str(config)}, python)
        else:
            workers[PEERS[peer]] = Worker("training_worker", job | {"loop": peer})
    trainers = list(workers)
    if peers:
        workers["matrices"] = Worker("training_worker", job | {"loop": "matrices"})

    vocabulary = len(corpus.tokenizer)
    print(f"\nTraining at the {arguments.shape} shape, with {vocabulary:,} subwords", flush=True)
    with harness.started(workers) as systems:
        warm_rounds = math.ceil(arguments.warm_updates / arguments.updates)
        warm_up = take_turns({name: systems[name] for name in trainers}, warm_rounds, warm_up=0)
        last_rates = print_warm_up(warm_up, arguments.updates)
        results = take_turns(systems, arguments.rounds, warm_up=0)
    matrices = results.pop("matrices", None)
    harness.print_comparison(results, "target tokens/s")
    if matrices:
        cost = flops_per_target_token(settings.model, corpus)
        gigaflops = spread([turn.rate / 1e9 for turn in matrices], ",.0f")
        used = spread([cost * each for each in harness.ratios(results["nmt"], matrices)], ".0%")
        print(
            f"  The machine multiplies matrices at {gigaflops} GFLOP/s. "
            f"At {cost / 1e6:.0f} MFLOP a token, we use {used} of that."
        )
    warn_if_cold(last_rates, results)


def with_absolute_paths(overrides: list[str], settings: Settings) -> list[str]:
    """The baseline runs in its own checkout, where relative paths would not be found."""
    values = values_of(settings)
    paths = keys_that(Is.PATH | Is.PATH_OR_URL)
    absolute = []
    for override in overrides:
        key = override.partition("=")[0].lstrip("+")
        if key in paths and (value := values[key]):
            text = json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
            override = f"{key}={text}"
        absolute.append(override)
    return absolute


def print_warm_up(warm_up: Results, updates_per_turn: int) -> dict[str, float]:
    """Print each system's rate in each stretch of the warm-up, and return its last one."""
    size = max(1, STRETCH // updates_per_turn)
    last_rates = {}
    ends = [stretch[-1] for stretch in chunked(range(1, len(warm_up["nmt"]) + 1), size)]
    print(f"  {'warm-up, to update':28}" + "".join(f"{n * updates_per_turn:9,}" for n in ends))
    for name, turns in warm_up.items():
        rates = [
            sum(turn.amount for turn in stretch) / sum(turn.seconds for turn in stretch)
            for stretch in chunked(turns, size)
        ]
        print(f"  {name:28}" + "".join(f"{rate:9,.0f}" for rate in rates) + "  target tokens/s")
        last_rates[name] = rates[-1]
    print(flush=True)
    return last_rates


def warn_if_cold(last_rates: dict[str, float], results: Results) -> None:
    for name, turns in results.items():
        gain = statistics.median(turn.rate for turn in turns) / last_rates[name]
        if gain > CLEARLY_FASTER:
            print(
                f"  Warning: {name} was {gain - 1:.0%} faster in the timed rounds than at the end "
                "of its warm-up. Unless the whole machine sped up, raise --warm-updates."
            )
