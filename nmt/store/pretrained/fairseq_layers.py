"""The layers that Marian and M2M100 share in transformers, under fairseq's names."""

import math
from itertools import product
from typing import TYPE_CHECKING, Any

from nmt.config.architectures import TransformerSettings
from nmt.store.pretrained.family import Family, Names, Tables

if TYPE_CHECKING:
    from nmt.store.pretrained.checkpoint import Checkpoint

FEED_FORWARDS = {"relu": "relu", "gelu": "gelu", "silu": "swish", "swish": "swish"}
_ENCODER_LAYER = {
    "self_attention.query_key_value": [f"self_attn.{name}_proj" for name in "qkv"],
    "self_attention.output": ["self_attn.out_proj"],
    "self_attention_residual.norm": ["self_attn_layer_norm"],
    "feed_forward.expand": ["fc1"],
    "feed_forward.output": ["fc2"],
    "feed_forward_residual.norm": ["final_layer_norm"],
}
_DECODER_LAYER = _ENCODER_LAYER | {
    "cross_attention.query": ["encoder_attn.q_proj"],
    "cross_attention.key_value": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
    "cross_attention.output": ["encoder_attn.out_proj"],
    "cross_attention_residual.norm": ["encoder_attn_layer_norm"],
}


class FairseqLayers(Family):
    scales_by_default: bool

    def settings(self) -> dict[str, Any]:
        config = self.config
        if (activation := config["activation_function"]) not in FEED_FORWARDS:
            raise self.unsupported(f"activation_function={activation}")
        for size in ("attention_heads", "ffn_dim"):
            if config[f"encoder_{size}"] != config[f"decoder_{size}"]:
                raise self.unsupported(f"an encoder_{size} that is not its decoder_{size}")
        return {
            "d_model": config["d_model"],
            "d_ff": config["encoder_ffn_dim"],
            "encoder_layers": config["encoder_layers"],
            "decoder_layers": config["decoder_layers"],
            "heads": config["encoder_attention_heads"],
            "feed_forward": FEED_FORWARDS[activation],
        }

    @staticmethod
    def names(shape: TransformerSettings) -> Names:
        modules = Names()
        for side, depth, layer in (
            ("encoder", shape.encoder_layers, _ENCODER_LAYER),
            ("decoder", shape.decoder_layers, _DECODER_LAYER),
        ):
            for n, (ours, theirs) in product(range(depth), layer.items()):
                modules[f"{side}.{n}.{ours}"] = [f"{side}.layers.{n}.{part}" for part in theirs]
            if shape.norm == "pre":
                modules[f"{side}_norm"] = [f"{side}.layer_norm"]
        return {
            f"{ours}.{kind}": [f"model.{part}.{kind}" for part in theirs]
            for (ours, theirs), kind in product(modules.items(), ("weight", "bias"))
        }

    def tables(self, checkpoint: "Checkpoint") -> Tables:
        tables = self.embeddings(checkpoint, "model.")
        if self.config.get("scale_embedding", self.scales_by_default):
            return tables
        root = math.sqrt(self.config["d_model"])
        return tables._replace(source=tables.source / root, target=tables.target / root)
