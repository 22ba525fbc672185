"""T5 (Raffel and others, 2020), and Flan-T5, mT5 and MADLAD-400, which have gated layers."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import regex

from nmt.config.architectures import TransformerSettings
from nmt.store.pretrained.family import Family, Languages, Names, Tables, usual_codes
from nmt.store.pretrained.vocabulary import Vocabulary, from_json, ids_of, read_splitter

if TYPE_CHECKING:
    from nmt.store.pretrained.checkpoint import Checkpoint

FEED_FORWARDS = {
    "relu": "relu",
    "gelu": "gelu",
    "silu": "swish",
    "gated-gelu": "geglu",
    "gated-silu": "swiglu",
}
# The first checkpoints have this weight, and no code has ever read it.
_NEVER_READ = "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight"
_TASK = regex.compile(r"translation_(\w+?)_to_(\w+)")
_TAG = regex.compile(r"<2([a-z]{2,3}(?:_\w+)?)>")


class T5(Family):
    def settings(self) -> dict[str, Any]:
        config = self.config
        activation = config.get("feed_forward_proj", "gated-gelu" if self._is_mt5 else "relu")
        if activation not in FEED_FORWARDS:
            raise self.unsupported(f"feed_forward_proj={activation}")
        return {
            "d_model": config["d_model"],
            "d_ff": config["d_ff"],
            "encoder_layers": config["num_layers"],
            "decoder_layers": config.get("num_decoder_layers") or config["num_layers"],
            "heads": config["num_heads"],
            "d_k": config["d_kv"],
            "d_v": config["d_kv"],
            "norm": "pre",
            "rms_norm": True,
            "norm_eps": config.get("layer_norm_epsilon", 1e-6),
            "bias": False,
            "positions": "relative",
            "relative_buckets": config.get("relative_attention_num_buckets", 32),
            "relative_distance": config.get("relative_attention_max_distance", 128),
            "feed_forward": FEED_FORWARDS[activation],
        }

    @property
    def _is_mt5(self) -> bool:
        return self.config["model_type"] == "mt5"

    @staticmethod
    def names(shape: TransformerSettings) -> Names:
        names = Names()
        is_gated = shape.feed_forward_name in ("geglu", "swiglu")
        expanding = {"gate": ["wi_0"], "expand": ["wi_1"]} if is_gated else {"expand": ["wi"]}
        sublayers: dict[str, tuple[str, Mapping[str, Sequence[str]]]] = {
            "self_attention": ("SelfAttention", {"query_key_value": "qkv", "output": "o"}),
            "cross_attention": (
                "EncDecAttention",
                {"query": "q", "key_value": "kv", "output": "o"},
            ),
            "feed_forward": ("DenseReluDense", expanding | {"output": ["wo"]}),
        }
        for side, depth in (("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers)):
            names[f"{side}_norm.weight"] = [f"{side}.final_layer_norm.weight"]
            names[f"{side}.0.self_attention.attend.position_bias"] = [
                f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
            ]
            ours = [name for name in sublayers if side == "decoder" or name != "cross_attention"]
            for layer in range(depth):
                for place, name in enumerate(ours):
                    module, linears = sublayers[name]
                    here = f"{side}.{layer}.{name}"
                    there = f"{side}.block.{layer}.layer.{place}"
                    names[f"{here}_residual.norm.weight"] = [f"{there}.layer_norm.weight"]
                    for linear, parts in linears.items():
                        stacked = [f"{there}.{module}.{part}.weight" for part in parts]
                        names[f"{here}.{linear}.weight"] = stacked
        return names

    @staticmethod
    def gain(name: str, shape: TransformerSettings) -> float:
        """T5 leaves out the division by √d_k, and has smaller queries instead."""
        return math.sqrt(shape.key_size) if name.endswith(".q.weight") else 1.0

    def tables(self, checkpoint: "Checkpoint") -> Tables:
        """T5 does not scale its embeddings, and if they are tied it divides its logits by √d."""
        checkpoint.take_if_there(_NEVER_READ)
        source, target, output, *_ = self.embeddings(checkpoint, "")
        root = math.sqrt(self.config["d_model"])
        was_tied = self.config.get("tie_word_embeddings", True) and not self._is_mt5
        is_scaled = self.config.get("scale_decoder_outputs", was_tied)
        return Tables(source / root, target / root, output / root if is_scaled else output)

    def vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        repository = self.repository
        if repository.find("spiece.model"):
            splitter = read_splitter(repository, "spiece.model")
            vocabulary = Vocabulary(splitter, ids_of(splitter))
        else:
            vocabulary = from_json(repository, "spiece.model")
        vocabulary.add_tokens(repository)
        vocabulary.special |= {piece for piece in vocabulary.ids if _is_special(piece)}
        return vocabulary, vocabulary

    def languages(self, vocabulary: Vocabulary) -> Languages:
        """MADLAD-400 has a tag for each target, and the others a prompt for each direction."""
        codes = usual_codes(match[1] for match in map(_TAG.fullmatch, vocabulary.ids) if match)
        tags = {ours: f"▁ <2{theirs}>" for ours, theirs in codes.items()}
        tasks = self.config.get("task_specific_params") or {}
        prefixes = {
            (task[1], task[2]): tasks[task[0]].get("prefix", "")
            for task in map(_TASK.fullmatch, tasks)
            if task and not tags
        }
        return Languages(list(tags), list(tags), list(prefixes), tags, prefixes)


def _is_special(piece: str) -> bool:
    return piece.lstrip("▁").startswith("<extra_id_") or bool(_TAG.fullmatch(piece))
