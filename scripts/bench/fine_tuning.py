"""Our updates of a pretrained model, beside a plain transformers loop on the same batches.

    python -m scripts.bench fine_tuning train.init_from=hf://google-t5/t5-small data.train=train \\
        data.target_lang=de

Both train all weights in fp32 with dropout. The batches are grouped by length, which spares the
peer most of its padding. Our side has the recipe's settings, and the parent's own vocabulary.
"""

from argparse import ArgumentParser, Namespace
from itertools import islice
from pathlib import Path

from nmt.data.batching import DataLoader, Position
from nmt.device import Runtime
from nmt.job.preparation import find_files, prepare_corpus
from nmt.store.run_dir import RunDir
from nmt.store.stored_model import StoredModel
from nmt.system.files import write_json
from nmt.text.tags import tags_for
from scripts.bench import harness
from scripts.bench.harness import Worker
from scripts.bench.pretrained import transformers_name

_ONLY_PLANNED = ["train.max_steps=1", "train.valid_pairs=1", "train.test=false"]
_DEFAULTS = ["train.batch_tokens=512", "model.dropout=0.1"]
_LEARNING_RATE = 1e-5


def add_arguments(parser: ArgumentParser) -> None:
    harness.add_corpus_arguments(parser)
    parser.add_argument("--updates", type=harness.positive, default=6, help="in a turn")
    harness.add_rounds(parser, 5)


def run(arguments: Namespace) -> None:
    harness.print_machine()
    parent = Path(harness.compose(*arguments.overrides).train.init_from)
    tokenizer = StoredModel.read(parent).tokenizer
    run = RunDir(arguments.folder / "run")
    overrides = harness.with_defaults([*_DEFAULTS, *_ONLY_PLANNED], arguments.overrides)
    harness.run_nmt(
        "train", *overrides, f"tokenizer.vocab_size={len(tokenizer)}", f"run_dir={run.path}"
    )
    settings = run.read_settings()
    with find_files(settings.data) as files:
        corpus = prepare_corpus(files, settings, tokenizer)
    tokens = settings.train.batch_tokens
    loader = DataLoader(corpus.train, tokens, tokens, 1, Runtime.for_training("cpu", "fp32"))
    updates = [
        [list(map(tokenizer.decode, pair)) for pair in corpus.train.sentences(rows)]
        for rows, _ in islice(loader.updates(Position()), arguments.updates)
    ]
    write_json(path := arguments.folder / "updates.json", updates)
    job = {"updates": str(path), "lr": _LEARNING_RATE}
    ours = job | {"run": str(run.path)}
    prompt = tokenizer.decode(tags_for(tokenizer, settings.data.directions[0]).source)
    theirs = job | {"of": transformers_name(parent), "prompt": prompt}
    workers = {
        "nmt": Worker("fine_tuning_worker", ours | {"train": {}}),
        "nmt, whole softmax": Worker(
            "fine_tuning_worker", ours | {"train": {"sampled_softmax": None}}
        ),
        "plain transformers loop": Worker("transformers_worker", theirs),
    }
    print(f"\n{len(updates)} updates of up to {tokens:,} target tokens", flush=True)
    with harness.started(workers) as systems:
        harness.print_comparison(harness.take_turns(systems, arguments.rounds), "target tokens/s")
