"""Writing a model in transformers' layout, as the stock class that computes the same."""

import math
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from nmt.config.architectures import Architecture, TransformerSettings
from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.store.pretrained import fairseq_layers, t5
from nmt.store.pretrained.conversion import FAMILIES
from nmt.store.pretrained.exported_tokenizer import their_order, write_tokenizer
from nmt.store.saving import Weights
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network
from nmt.system.errors import UserError
from nmt.system.files import atomically, write_json
from nmt.text.tokenizer import EOS, PAD, SPECIAL_IDS, UNK, Tokenizer

_CLASSES = {
    "marian": "MarianMTModel",
    "m2m_100": "M2M100ForConditionalGeneration",
    "t5": "T5ForConditionalGeneration",
    "mt5": "MT5ForConditionalGeneration",
}
# The values that each class can take. A message suggests the first.
_PLAIN: dict[str, list[Any]] = {"attention": ["scaled_dot"], "window": [None]}
_FAIRSEQ: dict[str, list[Any]] = _PLAIN | {"rms_norm": [False], "norm_eps": [1e-5], "bias": [True]}
_FAIRSEQ["feed_forward"] = [*fairseq_layers.FEED_FORWARDS.values()]
_T5: dict[str, list[Any]] = _PLAIN | {
    "norm": ["pre"],
    "positions": ["relative"],
    "rms_norm": [True],
    "bias": [False],
}
_T5 |= {"feed_forward": [*t5.FEED_FORWARDS.values()], "tie_embeddings": [True, "inputs"]}
_NEEDS: dict[str, dict[str, list[Any]]] = {
    "marian": _FAIRSEQ | {"norm": ["post"], "positions": ["sinusoidal", "marian"]},
    "m2m_100": _FAIRSEQ | {"norm": ["pre"], "positions": ["fairseq"]},
    "t5": _T5,
    "mt5": _T5,
}


def write_for_transformers(stored: StoredModel, folder: Path) -> None:
    """Write the folder atomically."""
    if stored.config.preprocessing != "none":
        raise UserError(
            "transformers cannot lower-case and tokenise. Train with data.preprocessing=none."
        )
    shape = stored.config.architecture
    kind = _kind_for(shape, stored.tokenizer)
    assert isinstance(shape, TransformerSettings)
    order = their_order(stored.tokenizer)
    weights = load_network(stored).state_dict()
    if kind != "marian" and shape.output_bias and weights["output_bias"][order].any():
        raise UserError(
            f"{_CLASSES[kind]} has no bias on its logits. The model would fit it if it were "
            "trained with: train.freeze=[output_bias]"
        )
    if shape.positions == "sinusoidal":
        weights = _with_sines_first(weights, shape.d_model)
    tokens = {
        "pad_token_id": order.index(PAD if PAD in order else UNK),
        "eos_token_id": order.index(EOS),
        "decoder_start_token_id": order.index(SPECIAL_IDS[shape.decoder_start]),
    }
    is_t5 = shape.positions == "relative"
    config = _t5_config(shape, stored.tokenizer) if is_t5 else _fairseq_config(shape, len(order))
    config |= {"model_type": kind, "architectures": [_CLASSES[kind]], "vocab_size": len(order)}
    config["tie_word_embeddings"] = shape.tie_embeddings is True
    banned = set(stored.tokenizer.banned_ids)
    search: dict[str, Any] = {
        "num_beams": stored.config.search.beam,
        "max_length": MAX_SEGMENT_TOKENS // 2,
    }
    if not stored.tokenizer.imported:
        search["suppress_tokens"] = [n for n, token in enumerate(order) if token in banned]
    with atomically(folder) as unfinished:
        unfinished.mkdir()
        theirs = _layers(weights, shape, kind) | _tables(weights, shape, kind, order)
        safetensors.torch.save_file(theirs, unfinished / "model.safetensors", {"format": "pt"})
        write_json(unfinished / "config.json", config | tokens | {"forced_eos_token_id": None})
        write_json(unfinished / "generation_config.json", search | tokens)
        write_tokenizer(unfinished, stored, kind, order)


def _kind_for(shape: Architecture, tokenizer: Tokenizer) -> str:
    """An imported model's own class, or else Marian's, which is the paper's architecture."""
    if shape.name != "transformer" or not isinstance(shape, TransformerSettings):
        raise UserError(f"transformers has no class for model={shape.name}.")
    kind = tokenizer.imported.family if tokenizer.imported else "marian"
    values = shape.model_dump() | {"feed_forward": shape.feed_forward_name}
    needs: dict[str, list[Any]] = dict(_NEEDS[kind])
    sizes = [shape.key_size] if "t5" in kind else [shape.d_model / shape.heads]
    needs |= {"d_k": [None, *sizes], "d_v": [None, *sizes]}
    if changes := [key for key, fitting in needs.items() if values[key] not in fitting]:
        settings = (f"model.{key}={needs[key][0]}".replace("None", "null") for key in changes)
        listed = " ".join(settings).replace("feed_forward=relu", "activation=relu")
        raise UserError(
            f"no class of transformers computes this model. {_CLASSES[kind]} would, if the model "
            f"were trained with: {listed}"
        )
    return kind


def _with_sines_first(weights: Weights, width: int) -> Weights:
    """The same model, with the residual stream's columns in the order of Marian's sinusoids."""
    columns = torch.cat([torch.arange(0, width, 2), torch.arange(1, width, 2)])

    def reordered(name: str, weight: torch.Tensor) -> torch.Tensor:
        if ".output." in name or ".norm." in name:  # these write the stream
            return weight[columns]
        return weight[:, columns] if weight.ndim == 2 else weight

    return {name: reordered(name, weight) for name, weight in weights.items()}


def _layers(weights: Weights, shape: TransformerSettings, kind: str) -> Weights:
    family = FAMILIES[kind]
    return {
        name: (part / family.gain(name, shape)).contiguous()
        for ours, theirs in family.names(shape).items()
        for name, part in zip(theirs, weights[ours].chunk(len(theirs)), strict=True)
    }


def _tables(weights: Weights, shape: TransformerSettings, kind: str, order: list[int]) -> Weights:
    source, target, output = (weights[f"{name}.weight"][order] for name in shape.embedding_names)
    prefix = "model."
    if "t5" in kind:
        prefix = ""
        source, target = (table * math.sqrt(shape.d_model) for table in (source, target))
    is_apart = kind == "marian" and not shape.tie_embeddings
    tables = {} if is_apart else {f"{prefix}shared.weight": source}
    if shape.tie_embeddings is not True:
        tables[f"{prefix}encoder.embed_tokens.weight"] = source.clone()
        tables[f"{prefix}decoder.embed_tokens.weight"] = target
        tables["lm_head.weight"] = output
    if kind == "marian":
        tables["final_logits_bias"] = weights.get("output_bias", torch.zeros(len(order)))[
            None, order
        ]
    return tables


def _fairseq_config(shape: TransformerSettings, vocab_size: int) -> dict[str, Any]:
    sides = {"attention_heads": shape.heads, "ffn_dim": shape.d_ff, "layerdrop": 0.0}
    return {
        **{f"{side}_{key}": sides[key] for side in ("encoder", "decoder") for key in sides},
        **shape.model_dump(include={"d_model", "encoder_layers", "decoder_layers"}),
        "activation_function": shape.feed_forward_name,
        "max_position_embeddings": 2 * MAX_SEGMENT_TOKENS,
        "scale_embedding": True,
        "share_encoder_decoder_embeddings": bool(shape.tie_embeddings),
        "decoder_vocab_size": vocab_size,
    }


def _t5_config(shape: TransformerSettings, tokenizer: Tokenizer) -> dict[str, Any]:
    assert tokenizer.imported
    names = {ours: theirs for theirs, ours in t5.FEED_FORWARDS.items()}
    tasks = {
        f"translation_{source}_to_{target}": {
            "prefix": f"{tokenizer.decode(tokenizer.ids_of(pieces))} "
        }
        for source, by_target in tokenizer.imported.prefixes.items()
        for target, pieces in by_target.items()
    }
    return {
        "d_model": shape.d_model,
        "d_ff": shape.d_ff,
        "d_kv": shape.key_size,
        "num_heads": shape.heads,
        "num_layers": shape.encoder_layers,
        "num_decoder_layers": shape.decoder_layers,
        "layer_norm_epsilon": shape.norm_eps,
        "relative_attention_num_buckets": shape.relative_buckets,
        "relative_attention_max_distance": shape.relative_distance,
        "feed_forward_proj": names[shape.feed_forward_name],
        "task_specific_params": tasks or None,
    }
