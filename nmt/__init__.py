"""Train a Transformer translation model and translate with it.

The public interface is the `nmt` command and what `__all__` names. Every module is internal.
"""

import importlib
from typing import TYPE_CHECKING

from nmt.errors import RunError, UserError

if TYPE_CHECKING:
    from nmt.translation.result import Translation
    from nmt.translation.translator import Translator

__version__ = "0.1.0"
__all__ = ["RunError", "Translation", "Translator", "UserError"]

# Imported on first use, so that the command starts at once.
_HOMES = {"Translation": "nmt.translation.result", "Translator": "nmt.translation.translator"}

if not TYPE_CHECKING:  # or a type checker would take any name for ours

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'nmt' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
