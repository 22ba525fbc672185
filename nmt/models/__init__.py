"""The architectures. Each derives from `base.TranslationModel`, and has a line in `MODELS`."""

from nmt.config.architectures import Architecture
from nmt.config.parts import MODELS
from nmt.models.base import TranslationModel


def build_model(shape: Architecture, vocab_size: int) -> TranslationModel:
    return MODELS.bind(shape.name, getattr(shape, "args", {}))(shape, vocab_size)
