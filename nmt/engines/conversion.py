"""Which models CTranslate2 can run, and their converted copies in the cache."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from nmt.config.architectures import Architecture, TransformerSettings
from nmt.data.cache import Cache
from nmt.engines.conversion_cache import in_cache
from nmt.engines.ctranslate2_engine import import_ctranslate2
from nmt.engines.openmp import apart_from_ctranslate2
from nmt.store.model_files import ModelFiles
from nmt.system.console import log
from nmt.system.errors import UserError

_VERSION = 1  # raise this when `export.write_converted` changes what it writes


def obstacle(shape: Architecture) -> str | None:
    """Why CTranslate2 cannot express this architecture, or None if it can."""
    if not isinstance(shape, TransformerSettings):
        return f"it runs only Transformers, and this is model={shape.name}"
    if shape.attention not in ("scaled_dot", "dot"):
        return f"it scores only by dot products, and this has model.attention={shape.attention}"
    if shape.window:
        return f"we convert only full attention, and this has model.window={shape.window}"
    if shape.key_size != shape.value_size:
        return (
            "it has one size for a head's keys and values, "
            f"and this has d_k={shape.key_size} and d_v={shape.value_size}"
        )
    return None


def check_expressible(shape: Architecture) -> None:
    if reason := obstacle(shape):
        raise UserError(
            f"CTranslate2 cannot express this model: {reason}. The torch engine translates with it."
        )


@contextmanager
def converted(files: ModelFiles, cache: Cache) -> Iterator[Path]:
    """A folder with the model in CTranslate2's format, in fp32. Only converting imports torch."""

    def convert(folder: Path) -> None:
        apart_from_ctranslate2(partial(_convert, replace(files, calibration=None), folder))

    check_expressible(files.config.architecture)
    inputs = [
        _VERSION,
        import_ctranslate2().__version__,
        [hashlib.sha256(each).hexdigest() for each in (files.weights, files.tokenizer.model)],
        files.config.architecture.model_dump(mode="json"),
        files.config.search.model_dump(include={"max_length_ratio", "max_extra_tokens"}),
    ]
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(in_cache(cache, inputs, convert))
        except (UserError, OSError):  # if the model is at fault, converting fails again
            convert(folder := Path(stack.enter_context(tempfile.TemporaryDirectory())))
            log.warning(
                f"The cache folder {cache.root} cannot be written, so the model is converted at "
                "each start. $NMT_CACHE names another folder."
            )
        yield folder


def _convert(files: ModelFiles, folder: Path) -> None:
    from nmt.engines.export import write_converted
    from nmt.store.model_dir import StoredModel

    write_converted(StoredModel.of(files), folder, "fp32")
