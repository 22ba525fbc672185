"""Every setting, with its type, its range and its traits.

Where `job/recipe.py` chooses a value, the default here is the paper's, and the recipe replaces it.
"""

import io
import itertools
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nmt.config.architectures import AnyArchitecture, TransformerSettings
from nmt.config.parts import LOSSES, METRICS, OBJECTIVES, OPTIMISERS, SCHEDULES, Arguments
from nmt.config.section import Count, Fraction, Is, Positive, Section, Text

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


def _distinct(value: object) -> object:
    if not isinstance(value, list):
        return value
    if not value or len(set(map(str, value))) < len(value):
        raise ValueError("should name at least one language, and each only once")
    return value[0] if len(value) == 1 else value


Paths = Annotated[
    list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])
]
# YAML reads Norwegian's code as false.
Language = Annotated[Text, BeforeValidator(lambda value: "no" if value is False else value)]
Languages = list[Language]
# One language, or several. A list of one is that language.
OneOrMore = Annotated[Languages | Language, BeforeValidator(_distinct)]
Encoding = Annotated[str, AfterValidator(check_encoding)]
Device = Annotated[str, AfterValidator(check_device)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Precision = Literal["auto", "fp32", "bf16", "fp16"]
EngineName = Literal["auto", "torch", "ctranslate2"]
EnginePrecision = Literal[Precision, "int8"]
Preprocessing = Literal["none", "lowercase-tokenized"]
Metric = Annotated[str, METRICS.validator]
Direction = tuple[str, str]  # the source's language, and the target's
Scoring = Literal["paper", "lowercase-tokenized"]

_CORPUS_FILES = Is.LIST | Is.PATH | Is.TIED_TO_CORPUS | Is.PER_COMMAND
_DOWNLOAD = Is.TIED_TO_CORPUS | Is.DOWNLOAD_KEY
_DOWNLOAD_PLACE = _DOWNLOAD | Is.VERBATIM | Is.PATH_OR_URL | Is.PER_COMMAND
_SHAPE = Is.TIED_TO_ARCHITECTURE | Is.FROM_SCRATCH
_PUBLISHED = Is.TIED_TO_CORPUS | _SHAPE
Weight = Annotated[float, Field(gt=0, le=10**12)]
SplitPattern = Annotated[str, Field(pattern=r"\{split\}")]


class DataSettings(Section):
    train: Annotated[Paths, _CORPUS_FILES] = Field(default_factory=list)
    """The [corpus](data.md#naming-a-corpus) to train on, or a list of several."""
    valid: Annotated[Paths, _CORPUS_FILES] = Field(default_factory=list)
    """The pairs on which the best weights are chosen. By default they are held out of training."""
    test: Annotated[Paths, _CORPUS_FILES] = Field(default_factory=list)
    """One or [more](training.md#several-test-sets) sets to score. By default one is held out."""
    train_only: Annotated[Paths, _CORPUS_FILES] = Field(default_factory=list)
    """Those corpora of `data.train` from which nothing is [held out](data.md#held-out-sets)."""
    weights: Annotated[list[Weight] | None, Is.TIED_TO_CORPUS] = None
    """Each training corpus's share of the pairs; see [mixing](fine-tuning.md#mixing-corpora)."""
    monolingual: Annotated[Paths, _CORPUS_FILES] = Field(default_factory=list)
    """Text in the target language to [back-translate](back-translation.md), or a list of files."""
    temperature: Annotated[float, Field(ge=1, le=100), Is.RECIPE_ONLY] = 1.0
    """Over 1, [small directions](multilingual.md#sampling) are drawn more often than by size."""
    hub: Annotated[Text | None, _DOWNLOAD_PLACE] = None
    """The id of a [Hub data set](data.md#downloads), or a folder with its files."""
    hub_config: Annotated[Text | None, _DOWNLOAD, Is.SWEEPABLE] = None
    """The Hub data set's configuration. By default it is found from the two languages."""
    hub_revision: Annotated[Text | None, _DOWNLOAD, Is.VERBATIM] = None
    """The Hub data set's branch or commit."""
    hub_files: Annotated[SplitPattern | None, _DOWNLOAD, Is.VERBATIM] = None
    """A pattern for the Hub data set's files. `{split}` stands for train, validation and test."""
    decode_entities: Annotated[bool, _DOWNLOAD] = False
    """Turn HTML entities such as `&amp;` into characters, in a Hub data set."""
    archive: Annotated[Text | None, _DOWNLOAD_PLACE] = None
    """The URL or path of an IWSLT14 archive."""
    archive_sha256: Annotated[Text | None, Is.VERBATIM, Is.TIED_TO_CORPUS, Is.PER_COMMAND] = None
    """The archive's checksum. Another archive is refused; null accepts any."""
    test_on_valid: Annotated[bool, Is.TIED_TO_CORPUS, Is.CLEANING_KEY] = False
    """Use the validation set as the test set too, unless `data.test` is given."""
    source_lang: Annotated[OneOrMore, Is.LIST, Is.SWEEPABLE, Is.CLEANING_KEY] = ""
    """The code of the language to translate from, or a [list](multilingual.md)."""
    target_lang: Annotated[OneOrMore, Is.LIST, Is.SWEEPABLE, Is.CLEANING_KEY] = ""
    """The code of the language to translate into, or a list."""
    column_langs: Annotated[Languages | None, Is.LIST, Is.TIED_TO_CORPUS, Is.CLEANING_KEY] = None
    """The languages of a headerless table's first columns. By default source, then target."""
    encoding: Annotated[Encoding, Is.VERBATIM, Is.CLEANING_KEY] = "utf-8"
    """The text encoding of the corpus's files."""
    cache_dir: Annotated[Text | None, Is.VERBATIM, Is.PER_COMMAND] = None
    """The [cache](data.md#the-cache). By default `$NMT_CACHE`, else the user's cache folder."""
    max_tokens: Annotated[int, Field(ge=1, le=MAX_SEGMENT_TOKENS)] = 256
    """A training pair is dropped if either side has more tokens than this."""
    max_length_ratio: Annotated[Annotated[float, Field(gt=1)] | None, Is.CLEANING_KEY] = 3.0
    """How far a pair's length ratio may lie from the median; see [cleaning](data.md#cleaning)."""
    drop_duplicates: Annotated[bool, Is.CLEANING_KEY] = True
    """Keep only the first copy of a repeated training pair."""
    drop_misaligned: Annotated[bool, Is.CLEANING_KEY, Is.RECIPE_ONLY] = False
    """Drop training pairs that are [not translations](data.md#pairs-that-are-not-translations)."""
    drop_noisy: Annotated[bool, Is.CLEANING_KEY, Is.RECIPE_ONLY] = False
    """Drop [garbled and foreign](data.md#garbled-and-foreign-text) pairs and monolingual lines."""
    merge_variants: Annotated[bool, Is.CLEANING_KEY] = False
    """Read all [variants of a language](data.md#variants-of-a-language), not only the closest."""
    drop_overlap: Annotated[bool, Is.CLEANING_KEY, Is.FROM_SCRATCH, Is.RECIPE_ONLY] = False
    """Drop training pairs that [overlap](training.md#unseen-test-sets) a validation or test set."""
    preprocessing: Annotated[Preprocessing, Is.FROM_SCRATCH, Is.CLEANING_KEY] = "none"
    """With `lowercase-tokenized`, the model reads and writes lower-cased Moses tokens."""
    note: Annotated[str | None, Is.VERBATIM, Is.TIED_TO_CORPUS, Is.CHANGEABLE] = None
    """Text that is printed below the test score."""

    @property
    def is_download(self) -> bool:
        return bool(self.hub or self.archive)

    @property
    def sources(self) -> list[str]:
        return [self.source_lang] if isinstance(self.source_lang, str) else self.source_lang

    @property
    def targets(self) -> list[str]:
        return [self.target_lang] if isinstance(self.target_lang, str) else self.target_lang

    @property
    def is_multilingual(self) -> bool:
        return len(self.sources + self.targets) > 2

    @property
    def directions(self) -> list[Direction]:
        """Every source with every other target. Some may turn out to have no text."""
        every = itertools.product(self.sources, self.targets)
        return [pair for pair in every if pair[0] != pair[1] or not self.is_multilingual]

    @property
    def is_train_only(self) -> list[bool]:
        """One flag for each corpus of `train`."""
        return [name in self.train_only for name in self.train]

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        origins = [f"data.{key}" for key in ("train", "hub", "archive") if getattr(self, key)]
        if len(origins) > 1:
            raise ValueError(f"{' and '.join(origins)} each name a corpus; give only one")
        if self.is_download and self.source_lang and self.directions == [(self.source_lang,) * 2]:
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
        for language in filter(None, self.sources + self.targets):
            if self.column_langs is not None and self.column_langs.count(language) != 1:
                raise ValueError(f"data.column_langs={self.column_langs} must name {language} once")
        return self


class TokenizerSettings(Section):
    vocab_size: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """An upper limit on the number of subword pieces."""
    path: Annotated[Text | None, Is.VERBATIM, Is.PATH] = None
    """A SentencePiece model of [your own](data.md#your-own-tokenizer), in place of a learnt one."""
    dropout: Annotated[Fraction, Is.RECIPE_ONLY] = 0.0
    """The rate of [BPE-dropout](training.md#regularisers)."""


class OptimSettings(Section):
    name: Annotated[str, OPTIMISERS.validator] = "adam"
    """The [optimiser](training.md#optimisers-and-schedules)."""
    args: Arguments = Field(default_factory=dict)
    """The optimiser's [own arguments](plugins.md#arguments)."""
    lr: Positive = 7e-4
    """The peak learning rate."""
    schedule: Annotated[str, SCHEDULES.validator] = "inverse_sqrt"
    """How the learning rate rises and falls."""
    schedule_args: Arguments = Field(default_factory=dict)
    """The schedule's own arguments."""
    warmup_steps: Annotated[int, Field(ge=0)] | None = None
    """The warm-up's length. By default 8% of the budget, or for `inverse_sqrt` 20%, up to 4,000."""
    betas: tuple[Fraction, Fraction] = (0.9, 0.98)
    """Adam's two decay rates."""
    eps: Positive = 1e-9
    """Adam's epsilon."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    """Decoupled weight decay, as in AdamW. It applies to matrices only."""
    clip_norm: Positive | None = 1.0
    """The gradient is scaled down if its norm is over this."""


class TrainSettings(Section):
    init_from: Annotated[Text | None, Is.VERBATIM, Is.PATH] = None
    """A run, a model or a [pretrained model](pretrained.md) to [fine-tune](fine-tuning.md)."""
    freeze: Annotated[Paths, Is.LIST] = Field(default_factory=list)
    """Patterns for the parameters that are [not trained](fine-tuning.md#training-a-part)."""
    lora_rank: Annotated[int, Field(ge=1, le=1024)] | None = None
    """Train low-rank updates of the linear layers. They are merged into the saved model."""
    teacher: Annotated[Paths, Is.LIST | Is.PATH] = Field(default_factory=list)
    """A model or run to [distil](distillation.md), or a list of them for an ensemble."""
    max_steps: Annotated[Count | None, Is.BUDGET] = None
    """The [budget](training.md#the-budget) in updates."""
    max_minutes: Annotated[Positive | None, Is.BUDGET] = None
    """The budget in minutes, validations included."""
    max_epochs: Annotated[Positive | None, Is.BUDGET] = None
    """The budget in passes over the training pairs."""
    test: Annotated[bool, Is.CHANGEABLE] = True
    """Whether the run ends by scoring the test set."""
    batch_tokens: Count = 25_000
    """Target tokens in one update, over all processes."""
    piece_tokens: Annotated[Count | None, Is.PER_COMMAND] = None
    """Padded tokens of one side in a micro-batch. By default what fits a GPU, or 4,096 on a CPU."""
    loss: Annotated[str, LOSSES.validator] = "cross_entropy"
    """The loss of each target token."""
    loss_args: Arguments = Field(default_factory=dict)
    """The loss's [own arguments](plugins.md#arguments)."""
    objective: Annotated[str, OBJECTIVES.validator] | None = None
    """A [loss that runs the model itself](plugins.md#an-objective)."""
    objective_args: Arguments = Field(default_factory=dict)
    """The objective's own arguments."""
    label_smoothing: Fraction = 0.1
    """The share of each label's probability that is spread over the whole vocabulary."""
    sampled_softmax: Annotated[Count | None, Is.RECIPE_ONLY] = None
    """Train against a batch's own tokens and [this many others](training.md#sampled-softmax)."""
    augment: Annotated[bool, Is.RECIPE_ONLY] = False
    """Also train on [synthetic variants](training.md#augmentation) of the pairs."""
    regroup: bool = False
    """Group the varied pairs by length again, to [spare padding](gpus.md#augmentation)."""
    consistency: Annotated[float, Field(ge=0, le=100), Is.RECIPE_ONLY] = 0.0
    """The weight of [R-Drop's loss](training.md#regularisers) between two passes. 0 is off."""
    select_by: Annotated[Metric, Is.RECIPE_ONLY] = "bleu"
    """The validation score by which the best weights are chosen."""
    select_by_args: Arguments = Field(default_factory=dict)
    """That metric's own arguments."""
    valid_lowercase: bool = False
    """Validate on lower-cased Moses tokens. The recipe does so for a model that writes them."""
    tune_search: Annotated[bool, Is.RECIPE_ONLY] = False
    """Give a weak model [search limits](translating.md#weak-models), which pad its translations."""
    compile: Annotated[bool | Literal["auto"], Is.RECIPE_ONLY, Is.CHANGEABLE] = False
    """[Compile](training.md#compiling) the layers. `auto` does so if the run is long enough."""
    valid_every: Annotated[Count, Is.CHANGEABLE] = 1000
    """Steps between validations. The last step is always validated."""
    valid_pairs: Count | None = None
    """Validate and calibrate on at most this many evenly spread pairs of a direction."""
    patience: Annotated[Count | None, Is.CHANGEABLE] = 5
    """The run stops early after this many validations in a row without a gain."""
    save_every: Annotated[Count, Is.CHANGEABLE] = 1000
    """Steps between snapshots, and between checkpoints unless those go by time."""
    checkpoint_minutes: Annotated[Positive | None, Is.CHANGEABLE] = None
    """Minutes between checkpoints. If it is set, `train.save_every` spaces only the snapshots."""
    log_every: Annotated[Count, Is.CHANGEABLE] = 50
    """Steps between rows of metrics."""
    average_last: Annotated[int, Field(ge=0)] = 0
    """How many snapshots to keep and [average](training.md#averaging)."""
    processes: Annotated[Annotated[int, Field(ge=1, le=256)] | None, Is.PER_COMMAND] = None
    """Training processes on this machine. By default one for each GPU that is needed."""

    @property
    def has_parents(self) -> bool:
        """Whether the run learns from another model, as its parent or its teacher."""
        return bool(self.init_from or self.teacher)

    @property
    def budget(self) -> tuple[float | None, ...]:
        return self.max_steps, self.max_minutes, self.max_epochs

    @property
    def has_plain_loss(self) -> bool:
        """Any other loss is promised the logits of the whole vocabulary."""
        return self.loss == "cross_entropy" and not self.objective

    @model_validator(mode="after")
    def _has_one_objective(self) -> Self:
        if self.sampled_softmax and not self.has_plain_loss:
            raise ValueError(
                "train.sampled_softmax works only with the cross-entropy; set it to null"
            )
        if self.lora_rank and not self.init_from:
            raise ValueError("train.lora_rank changes a trained model; name one in train.init_from")
        if self.objective and self.consistency:
            raise ValueError(
                "train.consistency and train.objective each name an objective; give one"
            )
        return self


class BeamSettings(Section):
    beam: Annotated[int, Field(ge=1, le=MAX_BEAM)] = 4
    """The beam size for the test score, and the model's default. 1 is greedy search."""
    length_penalty: Annotated[float, Field(ge=0, le=10), Is.RECIPE_ONLY] = 0.6
    """α in ((5 + length) / 6)^α, by which a log-probability is divided."""
    max_length_ratio: Annotated[float, Field(gt=0, le=100)] = 1.0
    """A translation's length cap is this times the source's tokens, plus `max_extra_tokens`."""
    max_extra_tokens: Annotated[int, Field(ge=2, le=MAX_SEGMENT_TOKENS)] = 50
    """Tokens added to the length cap. If you give only the ratio, this is the paper's 50."""


class SearchSettings(BeamSettings):
    engine: Annotated[EngineName, Is.RECIPE_ONLY] = "torch"
    """The [engine](translating.md#engines) for the test score, and the model's default."""


class ScoreSettings(Section):
    tokenized: Scoring | None = None
    """Adds a [tokenised BLEU](paper.md#two-kinds-of-bleu) to the test score."""
    published_bleu: Annotated[Annotated[float, Field(ge=0, le=100)] | None, _PUBLISHED] = None
    """A published BLEU to print beside the test score."""
    published_for: Annotated[Text | None, _PUBLISHED, Is.VERBATIM] = None
    """What the published BLEU was measured on."""

    @property
    def follows_a_paper(self) -> bool:
        """A score that is compared with papers must come from their procedure, not our best."""
        return self.tokenized is not None or self.published_bleu is not None


class Settings(Section):
    experiment: str | None = None
    """The [preset](paper.md#presets) to start from."""
    variant: Annotated[Annotated[str, Field(pattern=r"^[\w.-]+$")] | None, Is.VERBATIM] = None
    """A suffix for the default run directory's name."""
    run_dir: Annotated[Text | None, Is.VERBATIM, Is.PER_COMMAND] = None
    """The [run directory](training.md#the-run-directory). By default a folder in `runs/`."""
    seed: Seed = 1
    """Seeds the initial weights, the data order and dropout, but not held-out sets or BPE."""
    device: Annotated[Device, Is.PER_COMMAND] = "auto"
    """A torch device, such as `cpu`, `cuda:1` or `mps`. `auto` is CUDA if present, else the CPU."""
    precision: Annotated[Precision, Is.PER_COMMAND] = "auto"
    """The precision of matrix products; see [devices](training.md#devices-and-precision)."""
    data: DataSettings = DataSettings()
    tokenizer: Annotated[TokenizerSettings, Is.FROM_SCRATCH] = TokenizerSettings()
    model: Annotated[AnyArchitecture, _SHAPE] = TransformerSettings()
    optim: Annotated[OptimSettings, Is.FROM_SCRATCH] = OptimSettings()
    train: TrainSettings = TrainSettings()
    search: Annotated[SearchSettings, Is.CHANGEABLE] = SearchSettings()
    score: Annotated[ScoreSettings, Is.CHANGEABLE] = ScoreSettings()
