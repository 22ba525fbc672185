"""The peak memory of converting, running and fine-tuning a model of NLLB-600M's shape.

    python -m scripts.bench large_model data.train=train data.source_lang=en data.target_lang=de

The weights are random, and the tokenizer is learnt from the corpus. Each row is a whole command. A
run takes two updates, validates, and saves a checkpoint and the model. It needs 25 GB of disk.
"""

import os
from argparse import ArgumentParser, Namespace
from itertools import chain
from pathlib import Path

import sentencepiece

from nmt.job.preparation import clean_corpus, find_files
from nmt.system.files import remove, write_json, write_lines
from scripts.bench import harness

_SHORT = ["train.max_steps=2", "train.batch_tokens=512", "train.valid_pairs=1", "train.test=false"]
_PARTS = {
    "all weights": ["train.lora_rank=null"],
    "LoRA": ["train.lora_rank=16"],
    "LoRA, frozen embedding": ["train.lora_rank=16", "train.freeze=[embedding]"],
}


def add_arguments(parser: ArgumentParser) -> None:
    harness.add_corpus_arguments(parser)
    parser.add_argument("--only", metavar="TEXT", help="the rows whose name has this")
    parser.add_argument("--width", type=harness.positive, default=1024)
    parser.add_argument("--vocabulary", type=harness.positive, default=256_206)


def run(arguments: Namespace) -> None:
    harness.print_machine()
    folder = arguments.folder
    os.environ["NMT_CACHE"] = str(folder / "cache")
    data = harness.compose(*arguments.overrides).data
    ((source, target),) = data.directions
    if not (model := folder / "model").exists():
        with find_files(data) as files:
            lines = list(chain.from_iterable(clean_corpus(files)[0].sample_pairs(10**6)))
        _write_tokenizer(model, lines, [source, target])
        _write_weights(model, arguments.width, arguments.vocabulary)
    print(f"\nThe weights take {(model / 'model.safetensors').stat().st_size / 1e6:,.0f} MB.")
    write_lines(text := folder / "text", ["Yes."])
    translate = [
        "translate",
        model,
        "-i",
        text,
        f"--source-lang={source}",
        f"--target-lang={target}",
    ]
    commands = {"the first translation": translate, "a later translation": translate}
    train = ["train", *harness.with_defaults(_SHORT, arguments.overrides)]
    train += [f"train.init_from={model}", f"run_dir={folder / 'run'}"]
    commands |= {f"training {name}": [*train, *settings] for name, settings in _PARTS.items()}
    for name, command in commands.items():
        if arguments.only and arguments.only not in name:
            continue
        remove(folder / "run")
        turn = harness.run_nmt(*command)
        print(f"  {name:36}{turn.peak_megabytes:8,.0f} MB {turn.seconds:6.0f} s", flush=True)


def _write_tokenizer(folder: Path, lines: list[str], languages: list[str]) -> None:
    folder.mkdir()
    with (folder / "sentencepiece.bpe.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=file,
            model_type="bpe",
            hard_vocab_limit=False,
            minloglevel=2,
        )
    tags = [f"__{code}__" for code in languages]
    write_json(folder / "tokenizer_config.json", {"additional_special_tokens": tags})


def _write_weights(folder: Path, width: int, vocabulary: int) -> None:
    import transformers

    side = {"layers": 12, "ffn_dim": 4 * width, "attention_heads": 16}
    sides = {f"{name}_{key}": side[key] for name in ("encoder", "decoder") for key in side}
    shape = transformers.M2M100Config(vocab_size=vocabulary, d_model=width, **sides)
    transformers.M2M100ForConditionalGeneration(shape).save_pretrained(folder)
