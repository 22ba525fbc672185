"""Every setting, with its type and range.

Where `recipe.py` chooses a value, the default here is the paper's and only holds its place.
"""

import io
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nmt.config.architectures import AnyArchitecture, TransformerSettings
from nmt.config.section import Count, Fraction, Positive, Section, Text

MAX_BEAM = 256
MAX_SEGMENT_TOKENS = 1024
DEVICE_TYPES = ("auto", "cpu", "cuda", "mps", "xpu", "xla", "hpu", "mtia", "npu")


def check_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name)
    except LookupError:
        raise ValueError("not a known text encoding; try utf-8, utf-16 or cp1252") from None
    return name


def check_device(name: str) -> str:
    kind, colon, index = name.partition(":")
    if kind not in DEVICE_TYPES or (colon and (kind == "auto" or not index.isdecimal())):
        raise ValueError("not a device; use auto, cpu, cuda, cuda:1, mps or another torch device")
    return name


Paths = Annotated[
    list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])
]
# YAML reads Norwegian's code as false.
Language = Annotated[Text, BeforeValidator(lambda value: "no" if value is False else value)]
Encoding = Annotated[str, AfterValidator(check_encoding)]
Device = Annotated[str, AfterValidator(check_device)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Precision = Literal["auto", "fp32", "bf16", "fp16"]
EngineName = Literal["torch", "ctranslate2"]
EnginePrecision = Literal[Precision, "int8"]
Preprocessing = Literal["none", "lowercase-tokenized"]
Scoring = Literal["paper", "lowercase-tokenized"]


class DataSettings(Section):
    train: Paths = Field(default_factory=list)
    valid: Paths = Field(default_factory=list)
    test: Paths = Field(default_factory=list)
    weights: list[Annotated[float, Field(ge=0, le=1e12)]] | None = None
    hub: Text | None = None
    hub_config: Text | None = None
    hub_revision: Text | None = None
    hub_files: Annotated[str, Field(pattern=r"\{split\}")] | None = None
    decode_entities: bool = False
    archive: Text | None = None
    archive_sha256: Text | None = None
    test_on_valid: bool = False
    source_lang: Language = ""
    target_lang: Language = ""
    column_langs: list[Language] | None = None
    encoding: Encoding = "utf-8"
    cache_dir: Text | None = None
    max_tokens: Annotated[int, Field(ge=1, le=MAX_SEGMENT_TOKENS)] = 256
    max_length_ratio: Annotated[float, Field(gt=1)] | None = 3.0
    drop_duplicates: bool = True
    preprocessing: Preprocessing = "none"
    note: str | None = None

    @property
    def is_download(self) -> bool:
        return bool(self.hub or self.archive)

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        origins = [f"data.{key}" for key in ("train", "hub", "archive") if getattr(self, key)]
        if len(origins) > 1:
            raise ValueError(f"{' and '.join(origins)} each name a corpus; give only one")
        if self.is_download and self.source_lang and self.source_lang == self.target_lang:
            raise ValueError(f"data.source_lang and data.target_lang are both {self.source_lang}")
        return self

    @model_validator(mode="after")
    def _each_corpus_has_a_weight(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.train):
            raise ValueError(
                f"data.weights has {len(self.weights)} numbers, but data.train names "
                f"{len(self.train)} corpora; give one for each"
            )
        if self.weights and not any(self.weights):
            raise ValueError("data.weights are all 0, which leaves nothing to train on")
        return self

    @model_validator(mode="after")
    def _columns_hold_both_languages(self) -> Self:
        for language in filter(None, (self.source_lang, self.target_lang)):
            if self.column_langs is not None and self.column_langs.count(language) != 1:
                raise ValueError(f"data.column_langs={self.column_langs} must name {language} once")
        return self


class TokenizerSettings(Section):
    vocab_size: Annotated[int, Field(ge=1, le=1_000_000)] | None = None


class OptimSettings(Section):
    name: Literal["adam", "muon"] = "adam"
    lr: Positive = 7e-4
    schedule: Literal["inverse_sqrt", "linear"] = "inverse_sqrt"
    warmup_steps: Annotated[int, Field(ge=0)] | None = None
    betas: tuple[Fraction, Fraction] = (0.9, 0.98)
    eps: Positive = 1e-9
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    clip_norm: Positive | None = 1.0


class TrainSettings(Section):
    init_from: Text | None = None
    max_steps: Count | None = None
    max_minutes: Positive | None = None
    batch_tokens: Count = 25_000
    piece_tokens: Count | None = None
    label_smoothing: Fraction = 0.1
    valid_every: Count = 1000
    patience: Count | None = 5
    save_every: Count = 1000
    log_every: Count = 50
    average_last: Annotated[int, Field(ge=0)] = 0
    processes: Annotated[int, Field(ge=1, le=256)] | None = None


class SearchSettings(Section):
    beam: Annotated[int, Field(ge=1, le=MAX_BEAM)] = 4
    length_penalty: Annotated[float, Field(ge=0, le=10)] = 0.6
    max_length_ratio: Annotated[float, Field(gt=0, le=100)] = 1.0
    max_extra_tokens: Annotated[int, Field(ge=2, le=MAX_SEGMENT_TOKENS)] = 50


class ScoreSettings(Section):
    tokenized: Scoring | None = None
    published_bleu: Annotated[float, Field(ge=0, le=100)] | None = None
    published_for: Text | None = None


class Settings(Section):
    experiment: str | None = None
    variant: Annotated[str, Field(pattern=r"^[\w.-]+$")] | None = None
    run_dir: Text | None = None
    seed: Seed = 1
    device: Device = "auto"
    precision: Precision = "auto"
    data: DataSettings = DataSettings()
    tokenizer: TokenizerSettings = TokenizerSettings()
    model: AnyArchitecture = TransformerSettings()
    optim: OptimSettings = OptimSettings()
    train: TrainSettings = TrainSettings()
    search: SearchSettings = SearchSettings()
    score: ScoreSettings = ScoreSettings()
