"""Starting a model from its corpus, or from another model that has the same tokenizer."""

from pathlib import Path

import regex
import torch
from torch import nn

from nmt.config.architectures import Architecture
from nmt.models.base import TranslationModel
from nmt.models.transformer import Transformer
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network
from nmt.system.console import log

_DEPTHS = {"encoder_layers", "decoder_layers"}


@torch.no_grad()
def start_at_frequencies(model: TranslationModel, counts: torch.Tensor) -> None:
    """An output bias spares learning how common each token is (Meister and others, 2023)."""
    if isinstance(model, Transformer) and model.output_bias is not None:
        model.output_bias.copy_(counts.log() - counts.log().mean())


def start_from(model: nn.Module, shape: Architecture, folder: Path) -> None:
    """Copy the weights. A shallower stack takes evenly spread layers, from the first on."""
    other = StoredModel.read(folder)
    ours = shape.without_regularisers()
    theirs = other.config.architecture.without_regularisers()
    differences = {key for key in ours | theirs if ours.get(key) != theirs.get(key)}
    is_shallower = shape.name == "transformer" and all(
        key in _DEPTHS and ours[key] < theirs[key] for key in differences
    )
    if differences and not is_shallower:
        log.info(
            "The student has another shape than its teacher, so it starts from random weights."
        )
        return

    def their_layer(match: regex.Match[str]) -> str:
        side = f"{match[1]}_layers"
        place = int(match[2]) * (theirs[side] - 1) / max(ours[side] - 1, 1)
        return f"{match[1]}.{round(place) if differences else match[2]}."

    weights = load_network(other).state_dict()
    model.load_state_dict(
        {
            name: weights[regex.sub(r"^(encoder|decoder)\.(\d+)\.", their_layer, name)]
            for name in model.state_dict()
        }
    )
