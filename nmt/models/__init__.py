"""The architectures. Each implements `interface.TranslationModel`."""

from nmt.config.settings import TransformerSettings
from nmt.models.interface import TranslationModel
from nmt.models.transformer import Transformer

_ARCHITECTURES = {"transformer": Transformer}


def build_model(settings: TransformerSettings, vocab_size: int) -> TranslationModel:
    return _ARCHITECTURES[settings.name](settings, vocab_size)
