"""M2M100 (Fan and others, 2021) and NLLB (NLLB Team, 2022), which differ in their tokenizers."""

from typing import TYPE_CHECKING, Any

import regex

from nmt.store.pretrained.fairseq_layers import FairseqLayers
from nmt.store.pretrained.family import Languages, Tables, usual_codes
from nmt.store.pretrained.vocabulary import (
    Vocabulary,
    from_json,
    ids_of,
    listed_special,
    read_splitter,
)
from nmt.system.errors import UserError

if TYPE_CHECKING:
    from nmt.store.pretrained.checkpoint import Checkpoint

_TAG = regex.compile(r"__(?P<code>[a-z]{2,3}(?:[-_]\w+)?)__|(?P<code>[a-z]{2,3}_[A-Z][a-z]{3})")
_SPLITTER = "sentencepiece.bpe.model"
_FAIRSEQ_IDS = {"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3}
# By `language_codes`, M2M100's languages in the order of their tags. Its files may not list them.
_LANGUAGES = {
    "m2m100": (
        "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd "
        "gl gu ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg "
        "mk ml mn mr ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw "
        "ta th tl tn tr uk ur uz vi wo xh yi yo zh zu"
    ),
    "wmt21": "en ha is ja cs ru zh de",
}


class M2M100(FairseqLayers):
    tags_both_sides = True
    scales_by_default = True

    def settings(self) -> dict[str, Any]:
        if self.config.get("pad_token_id", 1) != 1:  # the positions are counted from it
            raise self.unsupported("a pad_token_id other than 1")
        return super().settings() | {"norm": "pre", "positions": "fairseq"}

    def tables(self, checkpoint: "Checkpoint") -> Tables:
        for side in ("encoder", "decoder"):  # transformers computes these anew too
            checkpoint.take_if_there(f"model.{side}.embed_positions.weights")
        return super().tables(checkpoint)

    def vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        repository = self.repository
        config = repository.json("tokenizer_config.json")
        if config.get("legacy_behaviour"):
            raise self.unsupported("legacy_behaviour, with the tag after the source")
        if repository.find(_SPLITTER):
            splitter = read_splitter(repository, _SPLITTER)
            if ids := repository.json("vocab.json"):
                codes = _LANGUAGES[config.get("language_codes", "m2m100")].split()
                ids |= {f"__{code}__": n for n, code in enumerate(codes, len(ids))}
            else:
                ids = ids_of(splitter, offset=1) | _FAIRSEQ_IDS
            vocabulary = Vocabulary(splitter, ids)
        else:
            vocabulary = from_json(repository, _SPLITTER)
        vocabulary.add_tokens(repository)
        # Older NLLB folders only list the tags, whose ids follow the pieces' in that order.
        for tag in listed_special(repository, "additional_special_tokens"):
            if tag not in vocabulary.ids:
                vocabulary.ids[tag] = max(vocabulary.ids.values()) + 1
        vocabulary.special |= set(filter(_TAG.fullmatch, vocabulary.ids))
        return vocabulary, vocabulary

    def languages(self, vocabulary: Vocabulary) -> Languages:
        by_code = {tag["code"]: tag[0] for tag in map(_TAG.fullmatch, vocabulary.ids) if tag}
        if not by_code:
            raise UserError(f"the tokenizer of {self.repository.name} lists no language tags.")
        tags = {ours: by_code[theirs] for ours, theirs in usual_codes(by_code).items()}
        return Languages(list(tags), list(tags), [], tags, {})
