"""`checks.json`: what a model's validation set says about it."""

from pathlib import Path

from pydantic import BaseModel

from nmt.config.options import SearchLimits
from nmt.store import migrations
from nmt.store.model_config import CALIBRATION
from nmt.store.typed_json import read_stored
from nmt.system.checksums import write_checked
from nmt.text.hashed_lexicon import HashedLexicon

FORMAT_VERSION = 2


class Thresholds(BaseModel):
    """What is usual on the validation set."""

    length_ratio: float  # target characters for each source character
    length_spread: float  # the standard deviation from that, over the root of the source's length
    # Mean log-probabilities of a token
    unsure: float  # few of the model's own translations fall below this
    unsure_if_given: float  # few of the references fall below this


class Quality(BaseModel):
    """The scores on the validation set."""

    bleu: float
    chrf: float


class Calibration(BaseModel):
    format_version: int = FORMAT_VERSION
    thresholds: Thresholds | None  # none if the validation set is too small
    lexicon: HashedLexicon | None  # none if the model was fine-tuned from one without a lexicon
    search_limits: SearchLimits | None = None  # only where they gained on the validation set
    quality: Quality | None = None
    directions: "dict[str, Calibration]" = {}  # a multilingual model has one for each

    def write(self, folder: Path) -> None:
        write_checked(folder / CALIBRATION, self.model_dump_json().encode())


def read_calibration(folder: Path) -> Calibration | None:
    path = folder / CALIBRATION
    if not path.exists():
        return None
    return read_stored(path, Calibration, FORMAT_VERSION, migrations.calibration)
