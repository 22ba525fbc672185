"""From a model directory to a network on torch."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import safetensors.torch
import torch

from nmt.data.batch import Batch, Packed
from nmt.models import build_model
from nmt.models.agreement import check_attention
from nmt.models.base import TranslationModel
from nmt.store.model_config import CONFIG, TOKENIZER, WEIGHTS
from nmt.store.probes import Probes, probe_pairs
from nmt.store.saving import Weights
from nmt.store.stored_model import StoredModel
from nmt.system.errors import UserError


def load_network(stored: StoredModel) -> TranslationModel:
    """The model on the CPU, in evaluation mode."""
    path = stored.folder / WEIGHTS
    vocab_size = len(stored.tokenizer)
    # A pretrained model is large, so its network takes the parsed tensors, and has none before.
    is_large = bool(stored.tokenizer.imported) and not stored.config.has_plugins
    with torch.random.fork_rng(devices=[]), torch.device("meta") if is_large else nullcontext():
        model = build_model(stored.config.architecture, vocab_size)
    try:
        model.load_state_dict(_parse_weights(stored.weights, path), assign=is_large)
    except RuntimeError as error:
        cause = f" Has a plug-in changed? {error}" * stored.config.has_plugins
        raise UserError(f"{path} does not fit {CONFIG} and {TOKENIZER}.{cause}") from None
    if not are_finite(model.parameters()):
        raise UserError(f"{path} is damaged: some weights are not numbers.")
    check_attention(model.eval(), vocab_size)
    if stored.probes:
        stored.probes.warn_unless_equal(score_probes(model, vocab_size), stored.folder)
    return model


@torch.no_grad()
def score_probes(model: TranslationModel, vocab_size: int) -> Probes:
    batch = Batch(*map(Packed.from_sentences, zip(*probe_pairs(vocab_size), strict=True)))
    log_probs = model.logits(batch).log_softmax(dim=-1).gather(1, batch.target.ids[:, None])
    return Probes.of(log_probs.tolist())


@torch.no_grad()
def are_finite(weights: Iterable[torch.Tensor]) -> bool:
    """By each tensor's extremes, since `isfinite` would copy it. One NaN makes those NaN."""
    real = (weight for weight in weights if weight.is_floating_point() and weight.numel())
    return all(torch.stack(weight.aminmax()).isfinite().all() for weight in real)


def read_weights(path: Path) -> Weights:
    return _parse_weights(path.read_bytes(), path)


def _parse_weights(content: bytes, path: Path) -> Weights:
    try:
        return safetensors.torch.load(content)
    except safetensors.SafetensorError as error:
        raise UserError(f"{path} is damaged: {error}") from None
