import pytest
import torch

from nmt.config.architectures import RecurrentSettings, TransformerSettings
from nmt.device import Runtime
from nmt.models import build_model
from nmt.training.memory import estimate_tokens
from tests.helpers import CPU, batch_of, random_sentences


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    "shape",
    [
        TransformerSettings(d_model=64, d_ff=256, heads=1, encoder_layers=2, decoder_layers=2),
        TransformerSettings(d_model=64, d_ff=256, heads=1, norm="pre"),
        RecurrentSettings(d_model=32, d_hidden=64),
    ],
)
def test_the_estimate_covers_what_the_forward_pass_keeps(shape, dtype, monkeypatch):
    # The estimate is for GPUs, so hide half precision from the paths that only a CPU takes.
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda _: False)
    sentences = random_sentences([31, 27] * 30)
    batch = batch_of(sentences, sentences)
    kept = {}

    def note(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    model = build_model(shape, 30)
    with (
        torch.autograd.graph.saved_tensors_hooks(note, lambda x: x),
        Runtime(CPU.device, dtype).autocast(),
    ):
        model(batch.source, batch.decoder_input)
    estimate = shape.activation_bytes_per_token(dtype.itemsize) * batch.source.is_token.numel()
    assert 0.5 * estimate < sum(kept.values()) < estimate


def test_a_smaller_card_or_a_larger_model_gets_smaller_micro_batches(monkeypatch):
    def tokens(gigabytes, parameters, **shape):
        monkeypatch.setattr(Runtime, "free_bytes", lambda _: gigabytes * 10**9)
        half = Runtime(torch.device("cuda"), torch.bfloat16)
        return estimate_tokens(TransformerSettings(**shape), parameters, 37_000, half)

    big = {"d_model": 1024, "d_ff": 4096, "heads": 16}
    assert tokens(78, 214_000_000, **big) > 25_000
    assert tokens(10, 214_000_000, **big) < tokens(10, 63_000_000) < 25_000
