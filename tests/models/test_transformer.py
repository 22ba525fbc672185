import math
import sys
from pathlib import Path

import pytest
import torch
from torch import nn

from nmt.config.architectures import TransformerSettings
from nmt.data.batch import Packed
from nmt.models import build_model
from tests.helpers import ROOT, VARIANTS, random_sentences, tiny_model

# Short sentences take the explicit equation, and long ones the fused kernel.
LENGTHS = [[5, 1, 9], [120, 3, 40]]


def torch_layer(kind, ours, norm):
    theirs = kind(16, 2, 24, dropout=0.0, batch_first=True, norm_first=norm == "pre")
    mine = ours.state_dict()
    sources = {
        "self_attn.in_proj_": ["self_attention.query_key_value"],
        "self_attn.out_proj.": ["self_attention.output"],
        "linear1.": ["feed_forward.expand"],
        "linear2.": ["feed_forward.output"],
    }
    if kind is nn.TransformerDecoderLayer:
        sources["multihead_attn.in_proj_"] = ["cross_attention.query", "cross_attention.key_value"]
        sources["multihead_attn.out_proj."] = ["cross_attention.output"]
    residuals = [name for name, _ in ours.named_children() if name.endswith("_residual")]
    sources |= {f"norm{n}.": [f"{name}.norm"] for n, name in enumerate(residuals, 1)}
    theirs.load_state_dict(
        {
            prefix + part: torch.cat([mine[f"{name}.{part}"] for name in names])
            for prefix, names in sources.items()
            for part in ("weight", "bias")
        }
    )
    return theirs


@pytest.mark.parametrize("lengths", LENGTHS)
@pytest.mark.parametrize("norm", ["post", "pre"])
def test_the_encoder_layer_equals_torchs(norm, lengths):
    ours = tiny_model(norm=norm).encoder[0]
    text = Packed.from_sentences(random_sentences(lengths))
    x = torch.randn(len(text.ids), 16)
    theirs = torch_layer(nn.TransformerEncoderLayer, ours, norm)
    expected = theirs(text.pad(x), src_key_padding_mask=~text.is_token)
    torch.testing.assert_close(ours(x, text, None), text.unpad(expected))


@pytest.mark.parametrize("lengths", LENGTHS)
@pytest.mark.parametrize("norm", ["post", "pre"])
def test_the_decoder_layer_equals_torchs(norm, lengths):
    ours = tiny_model(norm=norm).decoder[0]
    source = Packed.from_sentences(random_sentences(lengths))
    target = Packed.from_sentences(random_sentences(reversed(lengths)))
    encoded = torch.randn(len(source.ids), 16)
    x = torch.randn(len(target.ids), 16)
    expected = torch_layer(nn.TransformerDecoderLayer, ours, norm)(
        target.pad(x),
        source.pad(encoded),
        tgt_mask=nn.Transformer.generate_square_subsequent_mask(max(lengths) + 1),
        memory_key_padding_mask=~source.is_token,
    )
    result = ours(x, target, None, ours.cross_attention.project(encoded, source))
    torch.testing.assert_close(result, target.unpad(expected))


@pytest.mark.parametrize("variant", [*VARIANTS, {"window": 3}, {"attention": "additive"}], ids=str)
def test_a_forward_pass_runs_through_few_files(variant):
    model = tiny_model(dropout=0.1, **variant).train()
    files = set()
    text = Packed.from_sentences(random_sentences([120, 3]))
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
    try:
        model(text, text)
    finally:
        sys.setprofile(None)
    ours = {file.name for file in files if file.is_relative_to(ROOT / "nmt")}
    the_paper = {"transformer.py", "attention.py", "scores.py", "feed_forward.py"}
    assert ours - {"positions.py"} == the_paper | {"batch.py", "cpu.py"}


def test_the_input_is_the_scaled_embedding_plus_the_papers_sinusoids():
    model = tiny_model()
    x, _ = model.embed(Packed.from_sentences([[7, 8], [9, 10, 11, 12]]), model.embedding)
    angles = [3 / 10_000 ** (2 * i / 16) for i in range(8)]
    waves = torch.tensor([wave(angle) for angle in angles for wave in (math.sin, math.cos)])
    torch.testing.assert_close(x[6], 4 * model.output_head.weight[12] + waves)


@pytest.mark.parametrize(
    ("shape", "count"),
    [({}, 63_082_496), ({"d_model": 1024, "d_ff": 4096, "heads": 16}, 214_245_376)],
)
def test_the_papers_models_have_their_size(shape, count):
    with torch.device("meta"):
        assert build_model(TransformerSettings(**shape), 37_000).count_parameters() == count
