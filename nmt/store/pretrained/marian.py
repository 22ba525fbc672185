"""Marian (Junczys-Dowmunt and others, 2018), as in OPUS-MT (Tiedemann and Thottingal, 2020)."""

from typing import TYPE_CHECKING, Any

import regex

from nmt.store.pretrained.fairseq_layers import FairseqLayers
from nmt.store.pretrained.family import Languages, Tables, usual_codes
from nmt.store.pretrained.vocabulary import Vocabulary, from_json, read_splitter
from nmt.text.languages import is_one_language

if TYPE_CHECKING:
    from nmt.store.pretrained.checkpoint import Checkpoint

_TAG = regex.compile(r">>(\w+)<<")
_ROUNDING = 0.01  # of sinusoids that were stored in half precision


class Marian(FairseqLayers):
    scales_by_default = False

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"norm": "post", "positions": "marian"}

    def tables(self, checkpoint: "Checkpoint") -> Tables:
        import torch

        from nmt.models.positions import marian_sinusoids

        for side in ("encoder", "decoder"):
            stored = checkpoint.take_if_there(f"model.{side}.embed_positions.weight")
            if stored is not None:
                usual = marian_sinusoids(torch.arange(len(stored)), stored.size(1))
                if (stored - usual).abs().max() > _ROUNDING:
                    raise self.unsupported("learnt positions")
        tables = super().tables(checkpoint)
        bias = checkpoint.take_if_there("final_logits_bias")
        return tables._replace(bias=None if bias is None else bias.flatten())

    def vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        repository = self.repository
        if repository.find("source.spm"):
            is_apart = repository.json("tokenizer_config.json").get("separate_vocabs")
            source = self._side("source.spm", "vocab.json")
            target = self._side("target.spm", "target_vocab.json" if is_apart else "vocab.json")
        else:
            source = target = from_json(repository, "source.spm")
            is_apart = False
        for side in (source,) if is_apart else (source, target):
            side.add_tokens(repository)
        source.special |= set(filter(_TAG.fullmatch, source.ids))
        return source, target

    def _side(self, splitter: str, ids: str) -> Vocabulary:
        self.repository.need(ids)
        return Vocabulary(read_splitter(self.repository, splitter), self.repository.json(ids))

    def languages(self, vocabulary: Vocabulary) -> Languages:
        """A side may be a group, such as `ROMANCE`. Then only the card lists its languages."""
        codes = usual_codes(match[1] for match in map(_TAG.fullmatch, vocabulary.ids) if match)
        tags = {ours: f">>{theirs}<<" for ours, theirs in codes.items()}
        targets = list(tags) or self._stated("target_lang")
        on_card = usual_codes(filter(is_one_language, self.repository.card_list("language")))
        others = [code for code in on_card if targets and [code] != targets]
        return Languages(self._stated("source_lang") or others, targets, [], tags, {})

    def _stated(self, key: str) -> list[str]:
        codes = str(self.repository.json("tokenizer_config.json").get(key) or "").split("+")
        return list(usual_codes(codes)) if all(map(is_one_language, codes)) else []
