"""Train a Transformer translation model and translate with it.

The public interface is the `nmt` command and the names in this file. Every module is internal.
"""

import importlib
from typing import TYPE_CHECKING

from nmt.system.errors import RunError, UserError

if TYPE_CHECKING:
    from nmt.data.batch import Batch as Batch
    from nmt.data.batch import Packed as Packed
    from nmt.job.api import Run, train
    from nmt.models.base import TranslationModel as TranslationModel
    from nmt.models.transformer import Transformer as Transformer
    from nmt.translation.result import Translation
    from nmt.translation.translator import Translator

__version__ = "0.1.0"
# The classes for plug-ins are public too, but `import *` must not wait for torch.
__all__ = ["Run", "RunError", "Translation", "Translator", "UserError", "train"]

# Imported on first use, so that the command starts at once.
_MODULES = {
    "Batch": "nmt.data.batch",
    "Packed": "nmt.data.batch",
    "Run": "nmt.job.api",
    "Transformer": "nmt.models.transformer",
    "Translation": "nmt.translation.result",
    "TranslationModel": "nmt.models.base",
    "Translator": "nmt.translation.translator",
    "train": "nmt.job.api",
}

if not TYPE_CHECKING:  # otherwise a type checker would accept any attribute of the package

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'nmt' has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*__all__, *_MODULES})
