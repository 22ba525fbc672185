import json
import os

import pytest
import safetensors.torch
import torch

from nmt import Translator
from nmt.system.errors import UserError


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def change_weights(folder, change):
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    change(weights)
    safetensors.torch.save_file(weights, folder / "model.safetensors")


def cut(path):
    path.write_bytes(path.read_bytes()[:200])


FC1 = "model.encoder.layers.0.fc1.weight"
FAULTS = {
    "model_type=bart": lambda f: change_config(f, model_type="bart"),
    "activation_function=mish": lambda f: change_config(f, activation_function="mish"),
    "has no place for: model.decoder.layers.2": lambda f: change_config(f, decoder_layers=2),
    "lacks the weight model.decoder.layers.3": lambda f: change_config(f, decoder_layers=4),
    "do not fit its config.json": lambda f: change_config(f, encoder_ffn_dim=8, decoder_ffn_dim=8),
    "config.json .* is unusable: d_model": lambda f: change_config(f, d_model="wide"),
    "has no place for: adapter": lambda f: change_weights(
        f, lambda w: w.update(adapter=torch.ones(1))
    ),
    f"lacks the weight {FC1}": lambda f: change_weights(f, lambda w: w.pop(FC1)),
    "is quantised": lambda f: change_weights(f, lambda w: w.update({FC1: w[FC1].char()})),
    "not numbers": lambda f: change_weights(f, lambda w: w[FC1].fill_(torch.nan)),
    "model.safetensors of .* is damaged": lambda f: cut(f / "model.safetensors"),
    "target.spm of .* is not a SentencePiece model": lambda f: cut(f / "target.spm"),
    "vocab.json is damaged": lambda f: cut(f / "vocab.json"),
    "it has no vocab.json": lambda f: (f / "vocab.json").unlink(),
    "it has no model.safetensors": lambda f: (f / "model.safetensors").unlink(),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_folder_is_refused_with_the_cause(copy_of, message):
    folder = copy_of("marian")
    FAULTS[message](folder)
    with pytest.raises(UserError, match=message):
        Translator.load(folder)


def test_a_missing_shard_is_named(oracle, copy_of):
    folder = copy_of("marian")
    (folder / "model.safetensors").unlink()
    oracle("marian").model.save_pretrained(folder, max_shard_size="100KB")
    last = max(folder.glob("model-*"))
    last.unlink()
    with pytest.raises(UserError, match=f"it has no {last.name}"):
        Translator.load(folder)


def test_no_code_in_a_pickle_runs(copy_of, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    folder = copy_of("marian")
    (folder / "model.safetensors").unlink()
    torch.save({"weight": MakesAFolder()}, folder / "pytorch_model.bin")
    with pytest.raises(UserError, match="holds more than tensors"):
        Translator.load(folder)
    assert not (tmp_path / "made").exists()


def test_t5_refuses_fp16(oracle):
    with pytest.raises(UserError, match="overflows in fp16"):
        Translator.load(oracle("t5").folder, precision="fp16")


def test_a_name_without_the_prefix_is_not_sent_to_the_hub():
    with pytest.raises(UserError, match="is named hf://google-t5/t5-small"):
        Translator.load("google-t5/t5-small")
