"""Text to ids and back: one SentencePiece BPE for all languages, which loses no character.

A pretrained model's tokenizer has the same special ids, but it may lack characters.
"""

import io
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations, groupby
from pathlib import Path

import regex
import sentencepiece

from nmt.system.errors import UserError
from nmt.system.workers import usable_cores
from nmt.text.languages import is_word_character
from nmt.text.sentencepiece_model import Imported, parsed, read_imported, serialised
from nmt.text.spans import without_addresses

PAD, UNK, BOS, EOS = range(4)
SPECIAL_IDS = {"pad": PAD, "unk": UNK, "bos": BOS, "eos": EOS}
RESERVED_PIECES = 4 + 256  # those four, and one for each byte

SYNTHETIC_TAG = "<synthetic>"  # starts a source that back-translation wrote
UNKNOWN = "\uf8fe"  # a private character, as which a pretrained tokenizer decodes UNK

_LEARNT_CHARACTERS = 1000  # per sentence, because the trainer skips those over 4,192 bytes
_LEAST_PIECE_COUNT = 5  # a name in two pairs occurs four times
# In UTF-8, these first bytes narrow the range of the second.
_SECOND_BYTES = {0xE0: (0xA0, 0xC0), 0xED: (0x80, 0xA0), 0xF0: (0x90, 0xC0), 0xF4: (0x80, 0x90)}
_PRIVATE_FIELDS = {"input", "model_prefix", "normalization_rule_tsv", "seed_sentencepieces_file"}
_PRIVATE_FIELDS |= {"num_threads", "self_test_data"}  # the last holds sentences of the corpus
_WORD_START = "▁"
# SentencePiece would decode a literal ▁ as a space. We encode it as U+FEFF instead, which
# `normalise` has removed from the text.
_LITERAL_WORD_START = "\ufeff"


def normalise(text: str) -> str:
    """Compose accents, reduce white space to single spaces, and drop U+FEFF and NUL."""
    text = text.replace("\ufeff", "").replace("\0", "")
    return " ".join(unicodedata.normalize("NFC", text).split())


def _escaped(text: str) -> str:
    return normalise(text).replace(_WORD_START, _LITERAL_WORD_START)


def target_tag(language: str) -> str:
    """The piece that starts a source, to ask a multilingual model for this language."""
    return f"<2{language}>"


class Tokenizer:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self._pieces = sentencepiece.SentencePieceProcessor()
        self._pieces.load_from_serialized_proto(model)
        self.imported: Imported | None = read_imported(model)
        self.has_bytes: bool = self._pieces.is_byte(self._byte_id(0))

    @cached_property
    def for_sources(self) -> "Tokenizer":
        """Marian splits sources by a model of their own, which has the same ids."""
        return Tokenizer(model) if self.imported and (model := self.imported.source_model) else self

    def describing(self, imported: Imported) -> "Tokenizer":
        return (
            self
            if imported == self.imported
            else Tokenizer(serialised(parsed(self.model), imported))
        )

    def reversed(self) -> "Tokenizer":
        """For a model that translates the other way."""
        if not self.imported or self.for_sources is self:
            return self
        for_targets = serialised(parsed(self.model), None)
        imported = self.imported.model_copy(update={"source_model": for_targets})
        return Tokenizer(serialised(parsed(self.for_sources.model), imported))

    def __reduce__(self) -> tuple[type["Tokenizer"], tuple[bytes]]:
        return Tokenizer, (self.model,)

    @classmethod
    def load(cls, path: Path) -> "Tokenizer":
        try:
            return cls(path.read_bytes())
        except (RuntimeError, ValueError):
            raise UserError(f"{path} is damaged: it is not a SentencePiece model.") from None

    @classmethod
    def adopt(cls, path: Path) -> "Tokenizer":
        """A user's model, with our special pieces and the bytes first. It splits text as before."""
        try:
            proto = parsed(cls(path.read_bytes()).model)
        except (OSError, RuntimeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "not a SentencePiece model"
            raise UserError(f"tokenizer.path: cannot use {path}: {cause}.") from None
        spec = proto.trainer_spec
        piece = proto.SentencePiece
        if (
            spec.model_type == spec.WORD
            or spec.treat_whitespace_as_suffix
            or not proto.normalizer_spec.add_dummy_prefix
        ):
            raise UserError(
                f"tokenizer.path: {path} must be a model of subwords that starts each word with "
                f"{_WORD_START}, as SentencePiece does by default."
            )
        ours = {"<pad>": piece.CONTROL, "<unk>": piece.UNKNOWN, "<s>": piece.CONTROL}
        ours |= {"</s>": piece.CONTROL} | {f"<0x{byte:02X}>": piece.BYTE for byte in range(256)}
        kept = piece.NORMAL, piece.USER_DEFINED, piece.UNUSED
        pieces = [piece(piece=text, type=kind) for text, kind in ours.items()]
        pieces += [
            piece for piece in proto.pieces if piece.type in kept and piece.piece not in ours
        ]
        for name in ("pad_piece", "unk_piece", "bos_piece", "eos_piece"):
            spec.ClearField(name)
        spec.pad_id = PAD
        spec.unk_id = UNK
        spec.bos_id = BOS
        spec.eos_id = EOS
        spec.byte_fallback = True
        rules = {name: getattr(proto, name) for name in ("normalizer_spec", "denormalizer_spec")}
        adopted = type(proto)(pieces=pieces, trainer_spec=spec, **rules)
        return cls(adopted.SerializeToString()).without_paths()

    def with_tags(self, tags: Sequence[str]) -> "Tokenizer":
        """With these pieces at the end. No text is ever split into a tag, or decoded from one."""
        if not tags:
            return self
        proto = parsed(self.model)
        for tag in tags:
            if (known := self._pieces.piece_to_id(tag)) == UNK:
                proto.pieces.add(piece=tag, type=proto.SentencePiece.CONTROL)
            else:
                proto.pieces[known].type = proto.SentencePiece.CONTROL
        return Tokenizer(proto.SerializeToString())

    def tag_id(self, tag: str) -> int | None:
        token = self._pieces.piece_to_id(tag)
        return token if self._pieces.is_control(token) else None

    def merge_scores(self) -> dict[str, float]:
        """The pieces that BPE may form. Of two possible merges, it makes the higher first."""
        proto = parsed(self.model)
        if proto.trainer_spec.model_type != proto.trainer_spec.BPE or self.for_sources is not self:
            return {}
        return {piece.piece: piece.score for piece in proto.pieces if piece.type == piece.NORMAL}

    @classmethod
    def learn(cls, sentences: Iterable[str], vocab_size: int) -> "Tokenizer":
        """Learn at most `vocab_size` pieces. The rarest characters are spelt as bytes.

        A model may be shared, so no piece comes from an address or from a rare word.
        """
        # A list, since the trainer would swallow an exception, such as a stop signal's.
        sample = [_escaped(without_addresses(text[:_LEARNT_CHARACTERS])) for text in sentences]
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(sample),
                model_writer=model,
                model_type="bpe",
                # Below this, the trainer fails before it can tell how many pieces it needs.
                vocab_size=max(vocab_size, RESERVED_PIECES),
                hard_vocab_limit=False,
                normalization_rule_name="identity",
                byte_fallback=True,
                character_coverage=0.99995,
                pad_id=PAD,
                unk_id=UNK,
                bos_id=BOS,
                eos_id=EOS,
                minloglevel=2,
                num_threads=min(usable_cores(), 16),
            )
        except RuntimeError as error:
            needed = regex.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error))
            if not needed:
                raise
            raise UserError(
                f"tokenizer.vocab_size={vocab_size} is too small for this corpus's characters. "
                f"The minimum is {needed[1]}."
            ) from None
        return cls(model.getvalue())._without_rare_pieces(sample).without_paths()

    def _without_rare_pieces(self, sample: Sequence[str]) -> "Tokenizer":
        """With room to spare, BPE goes on merging until each word of the corpus is one piece."""
        words = Counter(word for sentence in sample for word in sentence.split())
        uses = Counter[int]()
        for ids, count in zip(self.encode(words), words.values(), strict=True):
            for token in ids:
                uses[token] += count
        # A piece may be rare by itself, and still a step towards common ones.
        counts = Counter[str]()
        for text, count in zip(self.pieces_of(uses), uses.values(), strict=True):
            for start, end in combinations(range(len(text) + 1), 2):
                counts[text[start:end]] += count
        proto = parsed(self.model)
        for token, piece in reversed(list(enumerate(proto.pieces))):
            is_merged = piece.type == piece.NORMAL and len(piece.piece.lstrip(_WORD_START)) > 1
            if is_merged and counts[piece.piece] < _LEAST_PIECE_COUNT:
                del proto.pieces[token]
        return Tokenizer(proto.SerializeToString())

    def without_paths(self) -> "Tokenizer":
        """Without the notes that SentencePiece keeps on the files and the machine that made it."""
        proto = parsed(self.model)
        for message in (proto, proto.trainer_spec, proto.normalizer_spec, proto.denormalizer_spec):
            for field, _ in message.ListFields():
                if field.name in _PRIVATE_FIELDS:
                    message.ClearField(field.name)
        return Tokenizer(serialised(proto, self.imported))

    def __len__(self) -> int:
        return self._pieces.vocab_size()

    def encode(self, texts: Iterable[str]) -> list[list[int]]:
        """The ids of each text, without BOS or EOS."""
        escaped = [_escaped(text) for text in texts]
        if not self.has_bytes:  # Marian's vocabulary may have what its SentencePiece model lacks
            return list(map(self.ids_of, map(self._pieces.encode_as_pieces, escaped)))
        if len(escaped) <= 2:  # for a list, SentencePiece starts a thread
            return [self._pieces.encode(text) for text in escaped]
        return self._pieces.encode(escaped, num_threads=1)

    def lacks(self, text: str) -> bool:
        """Whether the text has a character without a piece, or one that normalising changes."""
        (ids,) = self.encode([text])
        return not all(map(self.is_learnt, ids)) or self.decode(ids) != normalise(text)

    def normalised(self, text: str) -> str:
        """The text after a pretrained tokenizer's own rules, which may write ² as 2."""
        return self._pieces.normalize(text)

    def encode_unspaced(self, text: str) -> list[int]:
        """The ids of text that follows other text with no space between them."""
        # SentencePiece starts every text with a space. A leading NUL takes it, and is cut off.
        prefix, ids = self._pieces.encode(["\0", "\0" + _escaped(text)], num_threads=1)
        return ids[len(prefix) :] or ids[-1:] * bool(text)  # one UNK may stand for both

    def decode(self, ids: Sequence[int]) -> str:
        # Byte pieces can spell a line break, which `normalise` turns into a space.
        return normalise(self._pieces.decode(list(ids)).replace(_LITERAL_WORD_START, _WORD_START))

    def vocabulary(self) -> list[str]:
        return self.pieces_of(range(len(self)))

    def pieces_of(self, ids: Iterable[int]) -> list[str]:
        return self._pieces.id_to_piece(list(ids))

    def ids_of(self, pieces: list[str]) -> list[int]:
        return self._pieces.piece_to_id(pieces)

    def starts_word(self, token: int) -> bool:
        return self._pieces.id_to_piece(token).startswith(_WORD_START)

    def continues_word(self, token: int) -> bool:
        """Whether the token could lengthen the word before it. Any non-ASCII byte could."""
        if self.is_byte(token):
            return token >= self._byte_id(0x80) or is_word_character(self.decode([token]))
        return is_word_character(self._pieces.id_to_piece(token)[0])

    def is_learnt(self, token: int) -> bool:
        """False for UNK, for a byte, and for a piece that only Marian's other side has."""
        return not (token == UNK or self.is_byte(token) or self._pieces.is_unused(token))

    def is_byte(self, token: int) -> bool:
        return self._pieces.is_byte(token)

    def starts_character(self, token: int) -> bool:
        """False for the later bytes of a character that is spelt as bytes."""
        return not self._byte_id(0x80) <= token < self._byte_id(0xC0)

    @cached_property
    def high_bytes(self) -> range:
        """The pieces for the bytes beyond ASCII. The first 64 of them continue a character."""
        return range(self._byte_id(0x80), self._byte_id(0xFF) + 1) if self.has_bytes else range(0)

    def next_bytes(self, ids: Sequence[int]) -> range:
        """The pieces that may follow, if these end inside a character's bytes. Otherwise empty."""
        first = self._byte_id(0x00)
        for written, byte in enumerate((token - first for token in reversed(ids[-3:])), 1):
            if 0xC0 <= byte <= 0xFF and written < 2 + (byte >= 0xE0) + (byte >= 0xF0):
                low, high = _SECOND_BYTES.get(byte if written == 1 else 0, (0x80, 0xC0))
                return range(first + low, first + high)
            if not 0x80 <= byte < 0xC0:
                break
        return range(0)

    def without_broken_characters(self, ids: Sequence[int]) -> list[int]:
        """Drop the byte pieces that are not valid UTF-8."""
        first = self._byte_id(0x00)
        valid = list[int]()
        for are_bytes, run in groupby(ids, self.is_byte):
            if are_bytes:
                text = bytes(token - first for token in run).decode(errors="ignore")
                valid += (first + byte for byte in text.encode())
            else:
                valid += run
        return valid

    @property
    def space_id(self) -> int:
        """The piece that is a space and nothing else."""
        return self._pieces.piece_to_id(_WORD_START)

    @cached_property
    def banned_ids(self) -> list[int]:
        """The pieces that search must never write, because no encoded text holds them."""
        tags = filter(self._pieces.is_control, range(EOS + 1, len(self)))
        if not self.has_bytes:  # the model writes UNK for the characters that it lacks
            return [PAD, BOS, *tags]
        blank_bytes = [byte for byte in range(128) if not normalise(chr(byte))]
        never_in_utf8 = [0xC0, 0xC1, *range(0xF5, 0x100)]
        return [PAD, UNK, BOS, *tags, *map(self._byte_id, blank_bytes + never_in_utf8)]

    def _byte_id(self, byte: int) -> int:
        return self._pieces.piece_to_id(f"<0x{byte:02X}>")
