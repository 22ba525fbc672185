"""Opening models or an export on an engine. Only the torch engine imports torch."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.config.options import LoadOptions, Options, SearchLimits
from nmt.config.settings import EngineName
from nmt.data.cache import Cache, cache_root
from nmt.data.directions import name_of
from nmt.engines import Engine, TaggedEngine
from nmt.engines.auto_engine import AutoEngine
from nmt.engines.conversion import converted, obstacle
from nmt.engines.ctranslate2_engine import CTranslate2Engine, import_ctranslate2, is_installed
from nmt.engines.openmp import runtimes_clash, warn_if_both_are_loaded
from nmt.search.query import Hypothesis
from nmt.store import model_config
from nmt.store.calibration import Calibration, read_calibration
from nmt.store.model_config import TOKENIZER, ModelConfig, find_model_folder, is_export
from nmt.store.model_files import ModelFiles
from nmt.system.errors import UserError
from nmt.text.hashed_lexicon import HashedLexicon
from nmt.text.languages import base_language, closest_language
from nmt.text.moses import postprocess, preprocess
from nmt.text.tokenizer import Tokenizer, normalise

if TYPE_CHECKING:
    from nmt.device import Runtime
    from nmt.store.model_dir import StoredModel


@dataclass(frozen=True)
class LoadedModel:
    """An engine, which works on ids, with the steps between those ids and ordinary text."""

    config: ModelConfig
    tokenizer: Tokenizer
    engine: Engine
    calibration: Calibration | None = None

    @property
    def lexicon(self) -> HashedLexicon | None:
        return self.calibration.lexicon if self.calibration else None

    @property
    def search_limits(self) -> SearchLimits | None:
        return self.calibration.search_limits if self.calibration else None

    def towards(self, source_lang: str | None, target_lang: str | None) -> "LoadedModel":
        """The model for one direction. A side with only one language need not be named."""
        direction = source, target = (
            self.language("source", source_lang, needed=True) or "",
            self.language("target", target_lang, needed=True) or "",
        )
        if direction not in (known := self.config.all_directions):
            raise UserError(
                f"this model was not trained on {name_of(direction)}. Its directions are "
                f"{', '.join(map(name_of, known))}."
            )
        languages = {"source_lang": source, "target_lang": target, "directions": []}
        tag, checks = self.tokenizer.target_tag_id(target), self.calibration
        return replace(
            self,
            config=self.config.model_copy(update=languages),
            engine=self.engine if tag is None else TaggedEngine(self.engine, tag),
            calibration=checks and checks.directions.get(name_of(direction), checks),
        )

    def language(self, side: str, asked: str | None, *, needed: bool = False) -> str | None:
        """The model's own code for the language that was asked for, or for the side's only one."""
        known = list(dict.fromkeys(each[side == "target"] for each in self.config.all_directions))
        options = f"--{side}-lang, or in Python {side}_lang="
        if asked is None:
            if needed and len(known) > 1:
                raise UserError(
                    f"this model has several {side} languages: {', '.join(known)}. "
                    f"Name one with {options}"
                )
            return known[0] if len(known) == 1 else None
        if fitting := closest_language(str(asked), known):
            return fitting
        raise UserError(
            f"{asked} is not a {side} language of this model. It has: {', '.join(known)}."
        )

    def tagged(self, source: list[int]) -> list[int]:
        """A source as the network reads it."""
        return [self.engine.tag, *source] if isinstance(self.engine, TaggedEngine) else source

    def encode_sources(self, texts: Iterable[str]) -> list[list[int]]:
        return self.tokenizer.encode(self.preprocess(t, self.config.source_lang) for t in texts)

    def encode_targets(self, texts: Iterable[str]) -> list[list[int]]:
        return self.tokenizer.encode(self.preprocess(t, self.config.target_lang) for t in texts)

    def preprocess(self, text: str, language: str) -> str:
        return preprocess(normalise(text), language, self.config.preprocessing)

    def decode(self, ids: Sequence[int]) -> str:
        if "\ufffd" in (text := self.tokenizer.decode(ids)):  # at the length cap, or by CTranslate2
            text = self.tokenizer.decode(self.tokenizer.without_broken_characters(ids))
        return postprocess(text, self.config.target_lang, self.config.preprocessing)

    def score(
        self, sources: Iterable[list[int]], targets: Iterable[str], options: Options
    ) -> list[Hypothesis]:
        """Score given translations as search would have scored them."""
        pairs = list(zip(sources, self.encode_targets(targets), strict=True))
        totals = zip(pairs, map(sum, self.engine.score(pairs, options.batch_size)), strict=True)
        return [Hypothesis.scored(ids, total, options.length_penalty) for (_, ids), total in totals]


def load_models(paths: Sequence[Path], options: LoadOptions, tunes: bool = False) -> LoadedModel:
    """With `tunes`, torch may change settings of the whole process, which suits only a command."""
    folders = [find_model_folder(path) for path in paths]
    if len(folders) == 1 and is_export(folders[0]) and options.engine != "torch":
        return _load_export(folders[0], options)
    return open_models(list(map(ModelFiles.read, folders)), options, tunes=tunes)


def open_models(
    members: Sequence[ModelFiles],
    options: LoadOptions,
    cache_dir: str | None = None,
    tunes: bool = False,
) -> LoadedModel:
    """An ensemble has its first member's defaults and checks."""
    first, name = members[0], engine_for(members, options)
    check_ensemble(members)
    engine: Engine
    if name == "torch":
        engine = _torch_engine(members, options, tunes)
    else:
        root = cache_root(cache_dir)
        with converted(first, Cache(root, root)) as folder:
            engine = CTranslate2Engine(folder, first.tokenizer, options.device, options.precision)
        if name == "auto":
            for_the_rest = options.model_copy(update={"precision": "auto"})
            engine = AutoEngine(engine, partial(_torch_engine, members, for_the_rest, tunes))
    return LoadedModel(first.config, first.tokenizer, engine, first.calibration)


def engine_for(members: Sequence[ModelFiles], options: LoadOptions) -> EngineName:
    """It stays `auto` only where CTranslate2 would do the plain searches."""
    config = members[0].config
    if len(members) > 1:
        if options.engine == "ctranslate2":
            raise UserError("CTranslate2 runs one model at a time. An ensemble needs torch.")
        return "torch"
    name = options.engine or config.search.engine
    if name == "auto" and runtimes_clash():
        return "ctranslate2" if options.precision == "int8" else "torch"
    if name != "auto" or options.precision == "int8":
        return name
    suits = options.precision in ("auto", "fp32") and not obstacle(config.architecture)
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


def _torch_engine(members: Sequence[ModelFiles], options: LoadOptions, tunes: bool) -> Engine:
    if options.precision == "int8":
        remedy = "An ensemble needs torch." if len(members) > 1 else "Add --engine ctranslate2."
        raise UserError(f"only CTranslate2 computes in int8. {remedy}")
    from nmt.device import Runtime, tune_process
    from nmt.store.model_dir import StoredModel

    warn_if_both_are_loaded()
    if tunes:
        tune_process()
    runtime = Runtime.for_translating(options.device, options.precision)
    return on_torch(list(map(StoredModel.of, members)), runtime).engine


def on_torch(members: "Sequence[StoredModel]", runtime: "Runtime") -> LoadedModel:
    from nmt.engines.torch_engine import TorchEngine

    first = members[0]
    engine = TorchEngine([member.model for member in members], first.tokenizer, runtime)
    return LoadedModel(first.config, first.tokenizer, engine, first.calibration)


def check_ensemble(members: Sequence[ModelFiles]) -> None:
    for member in members[1:]:
        _check_compatible(members[0], member)


def _check_compatible(first: ModelFiles, other: ModelFiles) -> None:
    pair, names = (first, other), f"{first.folder} and {other.folder}"
    traits: dict[str, Sequence[object]] = {
        **{
            f"{side} languages": [
                [base_language(direction[n]) for direction in each.config.all_directions]
                for each in pair
            ]
            for n, side in enumerate(("source", "target"))
        },
        "preprocessing": [each.config.preprocessing for each in pair],
        "tokenizers": [each.tokenizer.vocabulary() for each in pair],
    }
    for trait, (ours, theirs) in traits.items():
        if ours != theirs:
            raise UserError(
                f"{names} cannot be an ensemble, since they have different {trait}. Train its "
                "members on one corpus with other seeds, or fine-tune them from one parent."
            )


def _load_export(folder: Path, options: LoadOptions) -> LoadedModel:
    config = model_config.read_verified(folder)
    tokenizer = Tokenizer.load(folder / TOKENIZER)
    engine = CTranslate2Engine(folder, tokenizer, options.device, options.precision)
    return LoadedModel(config, tokenizer, engine, read_calibration(folder))
