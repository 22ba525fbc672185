"""Writing a model directory."""

from collections import Counter
from pathlib import Path

import safetensors.torch
import torch

from nmt.store.model_config import CONFIG, PROBES, TOKENIZER, WEIGHTS, ModelConfig
from nmt.system.checksums import remove_checked, write_checked, writing_checked
from nmt.system.errors import RunError
from nmt.system.files import atomically
from nmt.text.tokenizer import Tokenizer

Weights = dict[str, torch.Tensor]


def save_model(folder: Path, config: ModelConfig, tokenizer: Tokenizer, weights: Weights) -> None:
    """Write a new folder atomically, or if it exists, each file in it."""
    if (folder / PROBES).exists():  # they belong to the earlier weights
        remove_checked(folder / PROBES)
    if (folder / CONFIG).exists():
        write_model(folder, config, tokenizer, weights)
        return
    with atomically(folder) as partial:
        partial.mkdir()
        write_model(partial, config, tokenizer, weights)


def write_model(folder: Path, config: ModelConfig, tokenizer: Tokenizer, weights: Weights) -> None:
    write_weights(folder / WEIGHTS, weights)
    write_checked(folder / TOKENIZER, tokenizer.model)
    config.write(folder / CONFIG)


def write_weights(path: Path, weights: Weights) -> None:
    """Safetensors refuses tensors that share memory, as a plug-in's tied weights do."""
    storages = Counter(weight.untyped_storage().data_ptr() for weight in weights.values())
    apart = {
        name: weight.to("cpu", copy=storages[weight.untyped_storage().data_ptr()] > 1).contiguous()
        for name, weight in weights.items()
    }
    with writing_checked(path) as partial:
        partial.touch()
        mode = partial.stat().st_mode  # safetensors makes a file that only its owner can read
        try:
            safetensors.torch.save_file(apart, partial)
        except safetensors.SafetensorError as error:  # such as a full disk
            raise RunError(f"cannot write {path}: {error}") from None
        partial.chmod(mode)
