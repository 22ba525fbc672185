"""Starting a model from its corpus, or from another model whose vocabulary it has or extends."""

import unicodedata
from pathlib import Path

import regex
import safetensors.torch
import torch
from torch import nn

from nmt.config.architectures import Architecture
from nmt.models.base import TranslationModel
from nmt.models.transformer import Transformer
from nmt.store.finding import find_model_folder
from nmt.store.model_config import TOKENIZER, WEIGHTS, read_verified
from nmt.system.console import log
from nmt.text.tokenizer import UNK, Tokenizer

_DEPTHS = {"encoder_layers", "decoder_layers"}


@torch.no_grad()
def start_at_frequencies(model: TranslationModel, counts: torch.Tensor) -> None:
    """An output bias spares learning how common each token is (Meister and others, 2023)."""
    if isinstance(model, Transformer) and model.output_bias is not None:
        model.output_bias.copy_(counts.log() - counts.log().mean())


def start_from(model: nn.Module, shape: Architecture, folder: Path, tokenizer: Tokenizer) -> None:
    """Copy the weights. A shallower stack takes evenly spread layers, from the first on."""
    folder = find_model_folder(folder)
    old = Tokenizer.load(folder / TOKENIZER)
    ours = shape.without_regularisers()
    theirs = read_verified(folder).architecture.without_regularisers()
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

    weights = safetensors.torch.load_file(folder / WEIGHTS)  # mapped, so it takes no memory
    spellings = _spellings(tokenizer, old)
    for name, weight in model.state_dict().items():
        first = weights[regex.sub(r"^(encoder|decoder)\.(\d+)\.", their_layer, name)]
        if weight.shape == first.shape:
            weight.copy_(first)
        else:
            torch.cat([first, _new_rows(first, spellings)], out=weight)


def _spellings(tokenizer: Tokenizer, old: Tokenizer) -> list[list[int]]:
    """For each new piece, the old ones that spell it. A new tag has none."""
    spellings = []
    for token in range(len(old), len(tokenizer)):
        side = old if tokenizer.is_learnt(token) else old.for_sources
        text = tokenizer.decode([token])
        plain = "".join(
            c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c)
        )
        ids = side.encode([text])[0] if tokenizer.starts_word(token) else side.encode_unspaced(text)
        if UNK in ids and plain != text:  # î is also like i
            ids += side.encode_unspaced(plain)
        spellings.append(ids if text else [])
    return spellings


def _new_rows(table: torch.Tensor, spellings: list[list[int]]) -> torch.Tensor:
    """Each new row is the mean of its spelling's rows.

    The mean row stands beside each UNK, or all new characters would be as likely as UNK is.
    A tag starts at a random place near the mean, so that tags differ even if they are frozen.
    """
    mean = table.mean(dim=0, keepdim=True)
    spread = table.std(dim=0) / 2
    rows = [
        torch.cat([table[ids], *[mean] * ids.count(UNK)]).mean(dim=0)
        if ids
        else mean[0] + spread * torch.randn_like(mean[0])
        for ids in spellings
    ]
    return torch.stack(rows)
