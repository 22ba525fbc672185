"""Whether the paper's model and optimiser learn as Sockeye's do, with the same settings.

    python -m scripts.bench learning data.train=corpus/train data.source_lang=en data.target_lang=fr

Both train for the same updates on the same subwords, side by side on one core each. The result is
the cross-entropy of the validation set under the last weights, without label smoothing.
"""

import math
import os
import sys
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nmt.config.settings import Settings
from nmt.job.preparation import Prepared
from nmt.system.files import read_json
from scripts.bench import harness
from scripts.bench.eole_peer import write_pieces

THE_PAPERS_NARROWED = [
    "experiment=wmt14_en_de_base",
    "model.d_model=256",
    "model.d_ff=1024",
    "model.heads=4",
    "tokenizer.vocab_size=8000",
    "train.batch_tokens=1500",
    "train.max_steps=2000",
    "train.save_every=100",
    "train.average_last=1",
    "train.valid_every=1000000",
    "train.test=false",
    "device=cpu",
    "precision=fp32",
]


def add_arguments(parser: ArgumentParser) -> None:
    harness.add_corpus_arguments(parser)


def run(arguments: Namespace) -> None:
    python = harness.peers_python(arguments)
    overrides = harness.with_defaults(THE_PAPERS_NARROWED, arguments.overrides)
    settings = harness.compose(*overrides)
    corpus = harness.prepared(settings)
    os.environ["OMP_NUM_THREADS"] = "1"
    with ThreadPoolExecutor() as threads:
        ours = threads.submit(our_loss, overrides, arguments.folder / "nmt")
        theirs = threads.submit(sockeyes_loss, python, settings, corpus, arguments.folder)
    train = settings.train
    print(f"Validation loss after {train.max_steps:,} updates of {train.batch_tokens:,} tokens")
    print(f"  nmt {ours.result():.3f}, Sockeye {theirs.result():.3f}", end=": ")
    print(f"ours is {ours.result() / theirs.result() - 1:+.1%}")


def our_loss(overrides: list[str], run: Path) -> float:
    harness.run_command([sys.executable, "-m", "nmt", "train", *overrides, f"run_dir={run}"])
    return math.log(read_json(run / "results.json")["valid"]["perplexity"])


def sockeyes_loss(python: str, settings: Settings, corpus: Prepared, folder: Path) -> float:
    def sockeye(command: str, options: dict[str, object], *flags: str) -> None:
        words = [str(word) for name, value in options.items() for word in (f"--{name}", value)]
        harness.run_command([python, "-m", f"sockeye.{command}", *words, *flags, "--use-cpu"])

    files = {}
    splits = {
        "": corpus.text.training_pairs(),
        "validation-": corpus.text.evaluation_pairs("valid"),
    }
    for split, pairs in splits.items():
        for side, texts in zip(("source", "target"), zip(*pairs, strict=True), strict=True):
            files[split + side] = folder / (split + side)
            last_written = write_pieces(files[split + side], texts, corpus.tokenizer)
    tokens = sum(len(pieces) + 1 for pieces in last_written)  # of the validation targets
    model = folder / "sockeye"
    scores = folder / "sockeye-scores"
    if not scores.exists():
        options = files | training_options(settings) | {"output": model}
        sockeye("train", options, "--shared-vocab", "--optimizer-betas=0.9:0.98")
        valid = {side: files[f"validation-{side}"] for side in ("source", "target")}
        how = {"score-type": "neglogprob", "length-penalty-alpha": 0, "batch-size": 8}
        sockeye("score", {"model": model, "output": scores} | valid | how)
    return sum(map(float, scores.read_text().split())) / tokens


def training_options(settings: Settings) -> dict[str, object]:
    shape = settings.model
    return {
        "num-layers": f"{shape.encoder_layers}:{shape.decoder_layers}",
        "transformer-model-size": shape.d_model,
        "transformer-attention-heads": shape.heads,
        "transformer-feed-forward-num-hidden": shape.d_ff,
        "transformer-preprocess": ":",
        "transformer-postprocess": "drn",  # dropout, residual, norm
        "transformer-dropout-prepost": shape.dropout,
        "transformer-dropout-attention": 0,
        "transformer-dropout-act": 0,
        "weight-tying-type": "src_trg_softmax",
        "label-smoothing": settings.train.label_smoothing,
        "optimizer-eps": settings.optim.eps,
        "learning-rate-scheduler-type": "inv-sqrt-decay",
        "initial-learning-rate": shape.d_model**-0.5,
        "learning-rate-warmup": settings.optim.warmup_steps,
        "batch-type": "word",
        "batch-size": settings.train.batch_tokens,
        "batch-sentences-multiple-of": 1,
        "max-seq-len": settings.data.max_tokens,
        "max-updates": settings.train.max_steps,
        "checkpoint-interval": max(1, settings.train.max_steps // 4),
        "decode-and-evaluate": 0,
        "seed": settings.seed,
    }
