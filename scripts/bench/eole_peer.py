"""Eole's files and settings for the same corpus, subwords, shape and precision as ours."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nmt.config.settings import Settings
from nmt.device import Runtime
from nmt.job.preparation import Prepared
from nmt.system.errors import UserError
from nmt.system.files import write_lines
from nmt.text.tokenizer import Tokenizer

# Eole's batch size counts the longer side with padding, and ours counts target tokens without.
# This factor, measured on Multi30k, gives both about the same target tokens per update.
_TOKENS_PER_TARGET_TOKEN = 1200 / 1024
_POSITIONS = {"sinusoidal": "SinusoidalInterleaved", "rotary": "Rotary", "learned": "Learned"}
# Of the settings we tried, these gave Eole its best BLEU after five minutes on Multi30k.
BEST_SMALL_SHAPE = [
    "model.d_model=128",
    "model.d_ff=512",
    "model.heads=4",
    "model.encoder_layers=3",
    "model.decoder_layers=2",
    "model.dropout=0.0",
    "model.positions=rotary",
    "tokenizer.vocab_size=4000",
    "train.batch_tokens=1024",
]


def write_pieces(path: Path, texts: Iterable[str], tokenizer: Tokenizer) -> list[list[str]]:
    sentences = [tokenizer.pieces_of(ids) for ids in tokenizer.encode(texts)]
    write_lines(path, map(" ".join, sentences))
    return sentences


def write_config(folder: Path, settings: Settings, corpus: Prepared, runtime: Runtime) -> Path:
    if not runtime.is_cpu:
        raise UserError("Eole is set up for the CPU alone. Add device=cpu.")
    folder.mkdir(exist_ok=True)
    tokenizer = corpus.tokenizer
    counts = Counter(tokenizer.pieces_of(range(4, len(tokenizer))))
    sides = zip(*corpus.text.training_pairs(), strict=True)
    for name, texts in zip(("source", "target"), sides, strict=True):
        for pieces in write_pieces(folder / name, texts, tokenizer):
            counts.update(pieces)
    write_lines(folder / "vocab", (f"{piece}\t{count}" for piece, count in counts.most_common()))
    config = {
        "seed": settings.seed,
        "share_vocab": True,
        "src_vocab": str(folder / "vocab"),
        "src_vocab_size": len(tokenizer),
        "vocab_size_multiple": 8,
        "report_every": 100,
        "data": {
            "corpus": {"path_src": str(folder / "source"), "path_tgt": str(folder / "target")}
        },
        "training": _training(settings, runtime, len(corpus.train))
        | {"model_path": str(folder / "model")},
        "model": _model(settings),
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    return folder / "config.yaml"


def _training(settings: Settings, runtime: Runtime, pairs: int) -> dict[str, Any]:
    return {
        # eole_worker.py ends the run, and fits the cosine schedule to the time budget.
        "train_steps": 10**9,
        "save_checkpoint_steps": 10**9,
        "decay_method": "cosine",
        "warmup_steps": 100,
        "bucket_size": min(pairs, 262_144),
        "num_workers": 0,
        "batch_type": "tokens",
        "batch_size": round(settings.train.batch_tokens * _TOKENS_PER_TARGET_TOKEN),
        "normalization": "tokens",
        "compute_dtype": runtime.precision,
        "optim": "adam",
        "adam_beta2": 0.98,
        "learning_rate": 0.003 * 128 / settings.model.d_model,
        "max_grad_norm": 0,
        "label_smoothing": settings.train.label_smoothing,
        "param_init_method": "normal",
        "param_init": round(settings.model.d_model**-0.5, 2),
        "dropout": [settings.model.dropout],
        "attention_dropout": [0.0],
    }


def _model(settings: Settings) -> dict[str, Any]:
    shape = settings.model
    positions = {"position_encoding_type": _POSITIONS[shape.positions]}
    rotary = {"rope_config": {"rotary_interleave": False}} if shape.positions == "rotary" else {}
    return {
        "architecture": "transformer",
        "encoder": {"layers": shape.encoder_layers},
        "decoder": {"layers": shape.decoder_layers},
        "heads": shape.heads,
        "hidden_size": shape.d_model,
        "transformer_ff": shape.d_ff,
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "embeddings": {"word_vec_size": shape.d_model, **positions},
        **rotary,
    }
