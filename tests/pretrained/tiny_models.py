"""Tiny models of each family, as transformers builds and saves them."""

import io
import json

import sentencepiece
import torch
import transformers
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_TAGS

from tests.helpers import demo_lines

PREFIX = "translate German to English: "
SOURCES = demo_lines("train.de", 400)
TARGETS = demo_lines("train.en", 400)
_FAIRSEQ_SHAPE = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 3,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48,
}
_T5_SHAPE = {
    "d_model": 32,
    "d_kv": 12,
    "d_ff": 48,
    "num_layers": 2,
    "num_decoder_layers": 3,
    "num_heads": 4,
    "relative_attention_num_buckets": 8,
    "relative_attention_max_distance": 20,
    "decoder_start_token_id": 0,
}


def learn_splitter(path, lines, size, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1,
        minloglevel=2,
        num_threads=1,
        **options,
    )
    path.write_bytes(model.getvalue())
    splitter = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return splitter.id_to_piece(list(range(splitter.vocab_size())))


def write_ids(path, pieces):
    path.write_text(json.dumps({piece: n for n, piece in enumerate(dict.fromkeys(pieces))}))
    return str(path)


def marian(folder, separate=False, tags=(), **config):
    source = learn_splitter(folder / "source.spm", SOURCES, 200)[3:]
    target = learn_splitter(folder / "target.spm", TARGETS, 180)[3:]
    if separate:
        ids = write_ids(folder / "vocab.json", ["<unk>", "<pad>", "</s>", *source])
        more = write_ids(folder / "target_vocab.json", ["<unk>", "<pad>", "</s>", *target[::-1]])
    else:
        ids = write_ids(folder / "vocab.json", ["</s>", "<unk>", *target, *tags, *source, "<pad>"])
        more = None
    splitters = str(folder / "source.spm"), str(folder / "target.spm")
    tokenizer = transformers.MarianTokenizer(
        *splitters, ids, more, source_lang="de", target_lang="en", separate_vocabs=separate
    )
    size = len(tokenizer.encoder)
    shape = transformers.MarianConfig(
        **_FAIRSEQ_SHAPE | {"activation_function": "swish", "scale_embedding": True} | config,
        vocab_size=size,
        decoder_vocab_size=len(tokenizer.target_encoder) if separate else size,
        share_encoder_decoder_embeddings=not separate,
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.eos_token_id,
        decoder_start_token_id=tokenizer.pad_token_id,
    )
    model = transformers.MarianMTModel(shape)
    model.final_logits_bias.normal_(std=0.3)
    return model, tokenizer


def m2m100(folder):
    pieces = learn_splitter(
        folder / "sentencepiece.bpe.model", SOURCES + TARGETS, 300, model_type="bpe"
    )
    ids = write_ids(folder / "vocab.json", ["<s>", "<pad>", "</s>", "<unk>", *pieces[::-1]])
    splitter = str(folder / "sentencepiece.bpe.model")
    tokenizer = transformers.M2M100Tokenizer(ids, splitter, src_lang="de", tgt_lang="en")
    return _m2m100_model(max(tokenizer.lang_code_to_id.values()) + 9), tokenizer


def nllb(folder):
    learn_splitter(folder / "sentencepiece.bpe.model", SOURCES + TARGETS, 300, model_type="bpe")
    tokenizer = transformers.NllbTokenizer.from_pretrained(
        folder, src_lang="deu_Latn", tgt_lang="eng_Latn", extra_special_tokens=NLLB_TAGS
    )
    return _m2m100_model(len(tokenizer) + 2), tokenizer


def _m2m100_model(size):
    shape = transformers.M2M100Config(
        **_FAIRSEQ_SHAPE, vocab_size=size, encoder_layerdrop=0.0, decoder_layerdrop=0.0
    )
    return transformers.M2M100ForConditionalGeneration(shape)


def t5(folder, kind="T5", tags=(), **config):
    lines = [*SOURCES, *TARGETS, *[PREFIX] * 20]
    special = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    learn_splitter(folder / "spiece.model", lines, 300, user_defined_symbols=list(tags), **special)
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder, extra_ids=0 if tags else 4)
    tasks = None if tags else {"translation_de_to_en": {"prefix": PREFIX}}
    shape = getattr(transformers, f"{kind}Config")(
        **_T5_SHAPE | config, vocab_size=len(tokenizer) + 3 * (not tags), task_specific_params=tasks
    )
    model = getattr(transformers, f"{kind}ForConditionalGeneration")(shape)
    if config.get("tie_word_embeddings") is False:
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight) / 8)
    return model, tokenizer


_UNTIED = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
# How to build each, and the text that its sources start with
FAMILIES = {
    "marian": (marian, {}, ""),
    "marian-separate": (marian, {"separate": True, "activation_function": "relu"}, ""),
    "marian-unscaled": (marian, {"scale_embedding": False, "activation_function": "gelu"}, ""),
    "marian-tagged": (marian, {"tags": [">>eng<<", ">>por<<"]}, ">>eng<< "),
    "m2m100": (m2m100, {}, ""),
    "nllb": (nllb, {}, ""),
    "t5": (t5, {}, PREFIX),
    "flan-t5": (t5, _UNTIED, PREFIX),
    "mt5": (t5, {"kind": "MT5", **_UNTIED}, PREFIX),
    "madlad": (t5, {"tags": ["<2de>", "<2en>"], **_UNTIED}, "<2en> "),
}


class Oracle:
    def __init__(self, folder, model, tokenizer, prefix):
        self.folder = folder
        self.model = model
        self.tokenizer = tokenizer
        self.prefix = prefix

    @classmethod
    def build(cls, name, folder, steps=12):
        """A few updates move every weight, also the biases and the norms, from its first value."""
        build, options, prefix = FAMILIES[name]
        torch.manual_seed(0)
        oracle = cls(folder, *build(folder, **options), prefix)
        optimiser = torch.optim.Adam(oracle.model.parameters(), 1e-2)
        for step in range(steps):
            rows = slice(8 * step % 400, 8 * step % 400 + 8)
            oracle.model(**oracle.batch(SOURCES[rows], TARGETS[rows])).loss.backward()
            optimiser.step()
            optimiser.zero_grad()
        oracle.model.eval().save_pretrained(folder)
        oracle.tokenizer.save_pretrained(folder)
        oracle.model = type(oracle.model).from_pretrained(folder)  # Marian saves no positions
        return oracle

    @classmethod
    def load(cls, place, prefix="", **languages):
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(place).eval()
        return cls(
            place, model, transformers.AutoTokenizer.from_pretrained(place, **languages), prefix
        )

    def batch(self, sources, targets):
        sources = [self.prefix + source for source in sources]
        batch = self.tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
        batch["labels"][batch["labels"] == self.tokenizer.pad_token_id] = -100
        return batch

    @torch.no_grad()
    def log_probs(self, source, target):
        """Of each target token, but for a language's tag."""
        batch = self.batch([source], [target])
        logits = self.model(**batch).logits[0]
        each = logits.log_softmax(dim=1).gather(1, batch["labels"].T).flatten().tolist()
        return each[self.model.config.model_type == "m2m_100" :]
