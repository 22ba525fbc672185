"""Opening models or an export on an engine. Only the torch engine imports torch."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from nmt.config.options import LoadOptions
from nmt.config.settings import EngineName
from nmt.engines import Engine
from nmt.engines.auto_engine import AutoEngine
from nmt.engines.conversion import Disagreement, converted, why_unsupported
from nmt.engines.ctranslate2_engine import CTranslate2Engine, import_ctranslate2, is_installed
from nmt.engines.openmp import runtimes_clash, warn_if_both_are_loaded
from nmt.store.card import notice_of_licence
from nmt.store.model_config import ANY_LANGUAGE
from nmt.store.stored_model import StoredModel
from nmt.system.cache import Cache, cache_root
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import as_typed
from nmt.text.languages import base_language
from nmt.translation.loaded_model import LoadedModel


def load_models(paths: Sequence[Path], options: LoadOptions, tunes: bool = False) -> LoadedModel:
    """With `tunes`, torch may change settings of the whole process, which suits only a command."""
    may_be_export = len(paths) == 1 and options.engine != "torch"
    members = [StoredModel.read(path, may_be_export=may_be_export) for path in paths]
    for member in members:
        notice_of_licence(member.tokenizer)
    first = members[0]
    if first.config.target_lang == ANY_LANGUAGE:
        log.warning(
            f"{as_typed(paths[0])} does not say which language it writes, so it cannot be asked "
            "for one. If it was never trained to translate, fine-tune it first."
        )
    if first.tokenizer.imported and not first.calibration:
        log.info(
            "The checks of unknown words, length and confidence are off, since a pretrained model "
            "comes without a corpus. Fine-tuning turns the last two on."
        )
    elif not first.calibration:
        log.info(
            f"{first.folder} has no checks.json, so the checks of unknown words, length and "
            "confidence are off. A run writes that file when it finishes."
        )
    return open_models(members, options, tunes=tunes)


def open_models(
    members: Sequence[StoredModel],
    options: LoadOptions,
    cache_dir: str | None = None,
    tunes: bool = False,
) -> LoadedModel:
    """An ensemble has its first member's defaults and checks."""
    first = members[0]
    name = engine_for(members, options)
    check_ensemble(members)
    first.config.architecture.check_precision(options.precision)
    engine: Engine
    if first.is_export:
        engine = CTranslate2Engine(first.folder, first.tokenizer, options.device, options.precision)
    elif name != "torch" and (fast := _converted_engine(first, options, name, cache_dir)):
        for_the_rest = options.model_copy(update={"precision": "auto"})
        open_torch = partial(_torch_engine, members, for_the_rest, tunes)
        engine = AutoEngine(fast, open_torch) if name == "auto" else fast
    else:
        name = "torch"
        engine = _torch_engine(members, options, tunes)
        if first.config.has_plugins and (options.engine or first.config.search.engine) == "auto":
            log.info("CTranslate2 cannot run a plug-in, so the torch engine translates.")
    return LoadedModel(first.config, first.tokenizer, engine, first.calibration, name)


def runs_on_ctranslate2(
    members: Sequence[StoredModel], options: LoadOptions, cache_dir: str | None
) -> bool:
    """Whether plain searches would. This converts the model, since only that can tell."""
    name = engine_for(members, options)
    return name != "torch" and _converted_engine(members[0], options, name, cache_dir) is not None


def _converted_engine(
    stored: StoredModel, options: LoadOptions, name: EngineName, cache_dir: str | None
) -> CTranslate2Engine | None:
    """None if torch must take its place."""
    root = cache_root(cache_dir)
    try:
        with converted(stored, Cache(root, root)) as folder:
            return CTranslate2Engine(folder, stored.tokenizer, options.device, options.precision)
    except Disagreement as error:
        if name != "auto" or options.precision == "int8":
            raise
        log.info(error)
        return None


def engine_for(members: Sequence[StoredModel], options: LoadOptions) -> EngineName:
    """It stays `auto` only where CTranslate2 would do the plain searches."""
    config = members[0].config
    if members[0].is_export:
        return "ctranslate2"
    if len(members) > 1:
        if options.engine == "ctranslate2":
            raise UserError("CTranslate2 runs one model at a time. An ensemble needs torch.")
        return "torch"
    name = options.engine or config.search.engine
    if name == "auto" and runtimes_clash():
        return "ctranslate2" if options.precision == "int8" else "torch"
    if name != "auto" or options.precision == "int8":
        return name
    suits = options.precision in ("auto", "fp32") and not why_unsupported(config.architecture)
    return "auto" if suits and is_installed() and _is_cpu(options.device) else "torch"


def _is_cpu(device: str) -> bool:
    """Torch is asked only if the machine shows signs of a GPU, since it is slow to import."""
    if device != "auto":
        return device.startswith("cpu")
    has_driver = shutil.which("nvidia-smi") or Path("/dev/kfd").exists()  # the second is AMD's
    if not (has_driver or import_ctranslate2().get_cuda_device_count()):
        return True
    from nmt.device import find_device

    return find_device(device).type == "cpu"


def _torch_engine(members: Sequence[StoredModel], options: LoadOptions, tunes: bool) -> Engine:
    if options.precision == "int8":
        remedy = "An ensemble needs torch." if len(members) > 1 else "Add --engine ctranslate2."
        raise UserError(f"only CTranslate2 computes in int8. {remedy}")
    from nmt.device import Runtime, tune_process
    from nmt.engines.torch_engine import TorchEngine
    from nmt.store.weights import load_network

    warn_if_both_are_loaded()
    if tunes:
        tune_process()
    runtime = Runtime.for_translating(options.device, options.precision)
    for member in members:
        runtime = runtime.within_range(member.config.architecture, options.precision)
    has_plugins = any(member.config.has_plugins for member in members)
    return TorchEngine(list(map(load_network, members)), members[0].tokenizer, runtime, has_plugins)


def check_ensemble(members: Sequence[StoredModel]) -> None:
    for member in members[1:]:
        _check_compatible(members[0], member)


def _check_compatible(first: StoredModel, other: StoredModel) -> None:
    pair = (first, other)
    names = f"{first.folder} and {other.folder}"
    traits: dict[str, Sequence[object]] = {
        **{
            f"{side} languages": [
                [base_language(direction[n]) for direction in model.config.all_directions]
                for model in pair
            ]
            for n, side in enumerate(("source", "target"))
        },
        "preprocessing": [model.config.preprocessing for model in pair],
        "tokenizers": [model.tokenizer.vocabulary() for model in pair],
    }
    for trait, (ours, theirs) in traits.items():
        if ours != theirs:
            raise UserError(
                f"{names} cannot be an ensemble, since they have different {trait}. Train its "
                "members on one corpus with other seeds, or fine-tune them from one parent."
            )
