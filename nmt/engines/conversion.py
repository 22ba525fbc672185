"""Which models CTranslate2 can run, and their checked copies in the cache or in an export."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from nmt.config.architectures import Architecture, TransformerSettings
from nmt.config.parts import is_plugin
from nmt.engines.conversion_cache import in_cache
from nmt.engines.ctranslate2_engine import CTranslate2Engine, import_ctranslate2
from nmt.engines.openmp import apart_from_ctranslate2
from nmt.store.model_config import EXPORT_CONFIG, EXPORT_WEIGHTS, PROBES, TOKENIZER
from nmt.store.probes import Probes, probe_pairs
from nmt.store.stored_model import StoredModel
from nmt.system.cache import Cache
from nmt.system.checksums import remove_checked, seal
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import atomically, write_bytes


def why_unsupported(shape: Architecture) -> str | None:
    """Why CTranslate2 cannot express this architecture, or None if it can."""
    if is_plugin(shape.name) or not isinstance(shape, TransformerSettings):
        return f"it runs only Transformers with our own layers, and this is model={shape.name}"
    if shape.attention not in ("scaled_dot", "dot"):
        return f"it scores only by dot products, and this has model.attention={shape.attention}"
    if is_plugin(shape.feed_forward_name):
        return f"it has no layer like model.feed_forward={shape.feed_forward_name}"
    if shape.window:
        return f"we convert only full attention, and this has model.window={shape.window}"
    if shape.key_size != shape.value_size:
        return (
            "it has one size for a head's keys and values, "
            f"and this has d_k={shape.key_size} and d_v={shape.value_size}"
        )
    return None


def check_expressible(shape: Architecture) -> None:
    if reason := why_unsupported(shape):
        raise UserError(
            f"CTranslate2 cannot express this model: {reason}. The torch engine translates with it."
        )


class Disagreement(UserError):
    """CTranslate2 would compute another model than the code in `nmt/models` does."""

    def __init__(self) -> None:
        super().__init__(
            "CTranslate2 gives other scores than the model's own code, which may have been edited. "
            "The torch engine translates with it."
        )


@contextmanager
def converted(stored: StoredModel, cache: Cache) -> Iterator[Path]:
    """A folder with the model in CTranslate2's format, in fp32. Only converting imports torch."""
    check_expressible(stored.config.architecture)
    contents = [stored.weights, stored.tokenizer.model, *map(Path.read_bytes, _model_code())]
    inputs = [
        import_ctranslate2().__version__,
        [hashlib.sha256(content).hexdigest() for content in contents],
        stored.config.architecture.model_dump(mode="json"),
        stored.config.search.model_dump(include={"max_length_ratio", "max_extra_tokens"}),
    ]
    convert = partial(_convert_and_check, stored)
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(in_cache(cache, inputs, convert))
        except (UserError, OSError):  # if the model is at fault, converting fails again
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            convert(folder)
            log.warning(
                f"The cache folder {cache.root} cannot be written, so the model is converted at "
                "each start. $NMT_CACHE names another folder."
            )
        if not (folder / EXPORT_WEIGHTS).exists():
            raise Disagreement
        if stored.probes and (today := Probes.read(folder)):
            stored.probes.warn_unless_equal(today, stored.folder)
        yield folder


def write_checked_weights(
    stored: StoredModel, folder: Path, precision: str, never: Sequence[int] = ()
) -> None:
    """Write CTranslate2's own files. `never` are tokens that get no probability.

    With the precision `auto`, the weights stay in fp32.
    """
    check_expressible(stored.config.architecture)
    stored.config.architecture.check_precision(precision)
    _convert_and_check(stored, folder)
    if not (folder / EXPORT_WEIGHTS).exists():
        raise Disagreement
    if stored.probes and (today := Probes.read(folder)):
        stored.probes.warn_unless_equal(today, stored.folder)
    if never or precision not in ("auto", "fp32"):
        apart_from_ctranslate2(partial(_convert, stored, folder, precision, never))
    remove_checked(folder / PROBES)


def write_export(stored: StoredModel, folder: Path, precision: str) -> None:
    """Write the folder atomically."""
    with atomically(folder) as unfinished:
        unfinished.mkdir()
        write_checked_weights(stored, unfinished, precision)
        write_bytes(unfinished / TOKENIZER, stored.tokenizer.without_paths().model)
        stored.config.write(unfinished / EXPORT_CONFIG)
        if stored.calibration:
            stored.calibration.write(unfinished)
        seal(unfinished)


def _model_code() -> list[Path]:
    """The files on which a conversion depends. An edit to one makes a new conversion."""
    engines = Path(__file__).parent
    return [engines / "ctranslate2_spec.py", *sorted((engines.parent / "models").glob("*.py"))]


def _convert_and_check(stored: StoredModel, folder: Path) -> None:
    """The converted weights stay only if they give the plain model's probes."""
    apart_from_ctranslate2(partial(_convert, stored, folder, "fp32"))
    expected = Probes.read(folder)
    if expected and (folder / EXPORT_WEIGHTS).exists():
        engine = CTranslate2Engine(folder, stored.tokenizer, "cpu", "fp32")
        scores = engine.score(probe_pairs(len(stored.tokenizer)), None)
        if not expected.agree_with(Probes.of(scores)):
            (folder / EXPORT_WEIGHTS).unlink()


def _convert(stored: StoredModel, folder: Path, precision: str, never: Sequence[int] = ()) -> None:
    from nmt.engines.ctranslate2_spec import write_converted

    write_converted(stored, folder, precision, never)
