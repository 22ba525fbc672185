import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import torch

from nmt.config.architectures import ARCHITECTURES
from nmt.data.batch import Batch, Packed
from nmt.device import Runtime
from nmt.models import build_model
from nmt.training.checkpoints import load_checkpoint

ROOT = Path(__file__).parents[1]
DEMO = ROOT / "data" / "demo"
CPU = Runtime(torch.device("cpu"), torch.float32)
VARIANTS = [
    {"norm": "post", "positions": "sinusoidal"},
    {"norm": "pre", "positions": "rotary"},
    {"norm": "pre", "positions": "learned", "d_k": 6, "d_v": 10},
]
RECIPES_MODEL = {
    "norm": "pre",
    "positions": "sinusoidal+rotary",
    "activation": "swiglu",
    "output_bias": True,
    "mimetic_init": True,
}
AWKWARD_TEXT = "</script><img src=x> [red] $x^$ *a* =1+1 我爱中国 سلام"
SCORES = ["scaled_dot", "dot", "additive", "cosine"]
EVERY_MODEL = [
    *VARIANTS,
    {"positions": "none"},
    {"positions": "rotary", "window": 3},
    {"window": 1},
    {"tie_embeddings": False},
    RECIPES_MODEL,
    *({"attention": score} for score in SCORES[1:]),
    {"name": "rnn"},
    *({"name": "rnn_attention", "attention": score} for score in SCORES),
]
TINY_RUN = [
    "data.source_lang=de",
    "data.target_lang=en",
    "model.d_model=32",
    "model.encoder_layers=1",
    "model.decoder_layers=1",
    "model.dropout=0.1",
    "train.batch_tokens=256",
    "train.log_every=2",
    "train.tune_search=false",
    "search.max_extra_tokens=4",
    "search.engine=torch",
    "device=cpu",
    "precision=fp32",
]


def tiny_model(vocab_size=30, seed=0, **changes):
    """Random in every parameter, so that a bias or a gain in the wrong place shows."""
    torch.manual_seed(seed)
    name = changes.get("name", "transformer")
    shape = {"d_model": 16, "encoder_layers": 2, "decoder_layers": 2, "dropout": 0.0}
    shape |= {"d_ff": 24, "heads": 2} if name == "transformer" else {"d_hidden": 20}
    model = build_model(ARCHITECTURES[name](**shape | changes), vocab_size)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return model.eval()


def random_sentences(lengths, vocab_size=30, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return [torch.randint(4, vocab_size, (n,), generator=generator).tolist() for n in lengths]


def batch_of(sources, targets):
    return Batch(Packed.from_sentences(sources), Packed.from_sentences(targets))


def as_on_a_gpu(monkeypatch):
    """Make the CPU take the paths that other devices take."""
    for owner in (torch.Tensor, Runtime):
        monkeypatch.setattr(owner, "is_cpu", False)

    def summing_in_fp32(x, shape, weight, bias, *rest, kernel=torch.layer_norm):
        """As CUDA's kernel does. The CPU's adds up the gradients of its weights in bf16."""
        return kernel(x.float(), shape, weight.float(), bias.float(), *rest).to(x.dtype)

    monkeypatch.setattr(torch, "layer_norm", summing_in_fp32)


@torch.no_grad()
def forced_log_probs(model, sources, targets):
    """(sentences, longest target + 1, vocabulary), by the full forward pass."""
    batch = batch_of(sources, targets)
    logits = model.logits(batch)
    return batch.target.pad(logits.log_softmax(-1))


def forced_score(model, source, target):
    labels = Packed.from_sentences([target]).ids
    return forced_log_probs(model, [source], [target])[0].gather(1, labels[:, None]).sum().item()


def demo_lines(name, count=None):
    return (DEMO / name).read_text(encoding="utf-8").splitlines()[:count]


def write_sides(prefix, sources, targets):
    for language, lines in (("de", sources), ("en", targets)):
        Path(f"{prefix}.{language}").write_bytes("".join(f"{line}\n" for line in lines).encode())
    return prefix


def command_line(*arguments):
    return [sys.executable, "-m", "nmt", *map(str, arguments)]


def run_process(*arguments, **options):
    return subprocess.run(command_line(*arguments), capture_output=True, timeout=300, **options)


def wait_for_a_checkpoint(process, run="run"):
    while not list(Path(run).glob("checkpoints/step*")):
        assert process.poll() is None
        time.sleep(0.01)


def assert_same_last_weights(first_run, second_run):
    first, second = (load_checkpoint(run / "checkpoints") for run in (first_run, second_run))
    assert first["progress"]["step"] == second["progress"]["step"]
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)


def logged(run, key):
    rows = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [(row["step"], row.get(key)) for row in rows]


def assert_same_run(first, second):
    assert_same_last_weights(first, second)
    assert logged(first, "valid_perplexity") == logged(second, "valid_perplexity")
    for name in ("model/model.safetensors", "test.hyp"):
        assert (first / name).read_bytes() == (second / name).read_bytes()


def interrupt(monkeypatch, owner, method, call):
    original = getattr(owner, method)
    calls = []

    def signalling(*arguments):
        calls.append(None)
        if len(calls) == call:
            signal.raise_signal(signal.SIGTERM)
        return original(*arguments)

    monkeypatch.setattr(owner, method, signalling)
