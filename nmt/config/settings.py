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
    """The [corpus](data.md#naming-a-corpus) to train on, or a list of several."""
    valid: Paths = Field(default_factory=list)
    """The pairs that choose the best weights. By default they are held out."""
    test: Paths = Field(default_factory=list)
    """The pairs for the final score. By default they are held out."""
    weights: list[Annotated[float, Field(gt=0, le=10**12)]] | None = None
    """Each training corpus's share of the pairs; see [mixing](fine-tuning.md#mixing-corpora)."""
    hub: Text | None = None
    """The id of a [Hub data set](data.md#downloads), or a folder with its files."""
    hub_config: Text | None = None
    """Its configuration. By default the two languages find it."""
    hub_revision: Text | None = None
    """Its branch or commit."""
    hub_files: Annotated[str, Field(pattern=r"\{split\}")] | None = None
    """A pattern for its files, in which `{split}` is `train`, `validation` and `test`."""
    decode_entities: bool = False
    """Turn `&amp;` and its like into characters, in a Hub set."""
    archive: Text | None = None
    """The URL or path of an IWSLT14 archive."""
    archive_sha256: Text | None = None
    """Its checksum. A mismatch is a warning."""
    test_on_valid: bool = False
    """Test on a download's validation split."""
    source_lang: Language = ""
    """The code of the language to translate from."""
    target_lang: Language = ""
    """The code of the language to translate into."""
    column_langs: list[Language] | None = None
    """The languages of a headerless table's first columns. By default source, then target."""
    encoding: Encoding = "utf-8"
    """That of the corpus's files."""
    cache_dir: Text | None = None
    """The [cache](data.md#the-cache). By default `$NMT_CACHE`, else the user's cache folder."""
    max_tokens: Annotated[int, Field(ge=1, le=MAX_SEGMENT_TOKENS)] = 256
    """The longest side to train on."""
    max_length_ratio: Annotated[float, Field(gt=1)] | None = 3.0
    """How far a pair's length ratio may lie from the median; see [cleaning](data.md#cleaning)."""
    drop_duplicates: bool = True
    """Train on a repeated pair once."""
    preprocessing: Preprocessing = "none"
    """`lowercase-tokenized` has the model read and write lower-cased Moses tokens."""
    note: str | None = None
    """Text that is printed below the test score."""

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
        return self

    @model_validator(mode="after")
    def _columns_hold_both_languages(self) -> Self:
        for language in filter(None, (self.source_lang, self.target_lang)):
            if self.column_langs is not None and self.column_langs.count(language) != 1:
                raise ValueError(f"data.column_langs={self.column_langs} must name {language} once")
        return self


class TokenizerSettings(Section):
    vocab_size: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """The most pieces to learn."""


class OptimSettings(Section):
    name: Literal["adam", "muon"] = "adam"
    """The [optimiser](training.md#optimisers-and-schedules)."""
    lr: Positive = 7e-4
    """The peak learning rate."""
    schedule: Literal["inverse_sqrt", "linear"] = "inverse_sqrt"
    """How the rate rises and falls."""
    warmup_steps: Annotated[int, Field(ge=0)] | None = None
    """By default 8% of the budget; for `inverse_sqrt`, a fifth of the run and at most 4,000."""
    betas: tuple[Fraction, Fraction] = (0.9, 0.98)
    """Adam's two decay rates."""
    eps: Positive = 1e-9
    """Adam's epsilon."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    """Decoupled, and on matrices only."""
    clip_norm: Positive | None = 1.0
    """The largest gradient norm."""


class TrainSettings(Section):
    init_from: Text | None = None
    """A model or run to [fine-tune](fine-tuning.md)."""
    max_steps: Count | None = None
    """The [budget](training.md#the-budget) in updates."""
    max_minutes: Positive | None = None
    """The budget in minutes, validations included."""
    batch_tokens: Count = 25_000
    """Target tokens in one update, over all processes."""
    piece_tokens: Count | None = None
    """Padded tokens of one side in the model at once. By default what fits a GPU, or 4,096."""
    label_smoothing: Fraction = 0.1
    """The share of each label that is spread over all tokens."""
    valid_every: Count = 1000
    """Steps between validations. The last step is always validated."""
    patience: Count | None = 5
    """Validations without a gain before the run stops."""
    save_every: Count = 1000
    """Steps between checkpoints."""
    log_every: Count = 50
    """Steps between rows of metrics."""
    average_last: Annotated[int, Field(ge=0)] = 0
    """How many snapshots to keep and [average](training.md#averaging)."""
    processes: Annotated[int, Field(ge=1, le=256)] | None = None
    """Training processes on this machine. By default one for each GPU."""


class SearchSettings(Section):
    beam: Annotated[int, Field(ge=1, le=MAX_BEAM)] = 4
    """For the test score, and as the model's default. 1 is greedy search."""
    length_penalty: Annotated[float, Field(ge=0, le=10)] = 0.6
    """α in ((5 + length) / 6)^α, by which a log-probability is divided."""
    max_length_ratio: Annotated[float, Field(gt=0, le=100)] = 1.0
    """A translation has at most this many tokens for each of the source's, plus the extra ones."""
    max_extra_tokens: Annotated[int, Field(ge=2, le=MAX_SEGMENT_TOKENS)] = 50
    """The extra ones. If you give only the ratio, they are the paper's 50."""


class ScoreSettings(Section):
    tokenized: Scoring | None = None
    """Adds a [tokenised BLEU](paper.md#two-kinds-of-bleu) to the test score."""
    published_bleu: Annotated[float, Field(ge=0, le=100)] | None = None
    """A figure to print beside the test score."""
    published_for: Text | None = None
    """What that figure was measured on."""


class Settings(Section):
    experiment: str | None = None
    """The [preset](paper.md#presets) to start from."""
    variant: Annotated[str, Field(pattern=r"^[\w.-]+$")] | None = None
    """A suffix for the default run directory's name."""
    run_dir: Text | None = None
    """The [run directory](training.md#the-run-directory). By default it is named in `runs/`."""
    seed: Seed = 1
    """For the initial weights, the order and dropout, but not held-out sets or the tokenizer."""
    device: Device = "auto"
    """`auto` is CUDA, else the CPU. Or a torch device, such as `cpu`, `cuda:1` or `mps`."""
    precision: Precision = "auto"
    """Of the matrix products; see [devices](training.md#devices-and-precision)."""
    data: DataSettings = DataSettings()
    tokenizer: TokenizerSettings = TokenizerSettings()
    model: AnyArchitecture = TransformerSettings()
    optim: OptimSettings = OptimSettings()
    train: TrainSettings = TrainSettings()
    search: SearchSettings = SearchSettings()
    score: ScoreSettings = ScoreSettings()
