"""Open stored models or an export on the engine asked for. Only a stored model needs torch."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nmt.codec import Codec
from nmt.config.options import LoadOptions
from nmt.config.settings import EngineName
from nmt.engines.ctranslate2_engine import CTranslate2Engine, import_ctranslate2
from nmt.engines.interface import Engine
from nmt.errors import UserError
from nmt.languages import base_language
from nmt.model_config import EXPORT_CONFIG, TOKENIZER, ModelConfig, find_model_folder, is_export
from nmt.tokenizer import Tokenizer

if TYPE_CHECKING:
    from nmt.device import Runtime
    from nmt.model_dir import StoredModel


class Opened(NamedTuple):
    codec: Codec
    engine: Engine


def engine_for(paths: Sequence[Path], options: LoadOptions) -> EngineName:
    is_one_export = len(paths) == 1 and is_export(find_model_folder(paths[0]))
    return options.engine or ("ctranslate2" if is_one_export else "torch")


def open_models(paths: Sequence[Path], options: LoadOptions) -> Opened:
    folders = [find_model_folder(path) for path in paths]
    if engine_for(paths, options) == "ctranslate2":
        if len(folders) > 1:
            raise UserError("CTranslate2 runs one model at a time. An ensemble needs torch.")
        opener = _open_export if is_export(folders[0]) else _convert_and_open
        return opener(folders[0], options)
    if options.precision == "int8":
        raise UserError("only CTranslate2 computes in int8. Add --engine ctranslate2.")
    from nmt.device import Runtime
    from nmt.model_dir import StoredModel

    members = [StoredModel.load(folder) for folder in folders]
    for path, member in zip(paths[1:], members[1:], strict=True):
        _check_alike(members[0], member, f"{paths[0]} and {path}")
    return on_torch(members, Runtime.for_translating(options.device, options.precision))


def on_torch(members: "Sequence[StoredModel]", runtime: "Runtime") -> Opened:
    """An ensemble has the search defaults of its first member."""
    from nmt.engines.torch_engine import TorchEngine

    first = members[0]
    engine = TorchEngine([member.model for member in members], first.tokenizer, runtime)
    return Opened(Codec(first.config, first.tokenizer), engine)


def _check_alike(first: "StoredModel", other: "StoredModel", names: str) -> None:
    pair = first, other
    traits: dict[str, Sequence[object]] = {
        "source languages": [base_language(each.config.source_lang) for each in pair],
        "target languages": [base_language(each.config.target_lang) for each in pair],
        "preprocessing": [each.config.preprocessing for each in pair],
        "tokenizers": [each.tokenizer.vocabulary() for each in pair],
    }
    for trait, (ours, theirs) in traits.items():
        if ours != theirs:
            raise UserError(
                f"{names} cannot be an ensemble, since they have different {trait}. Train its "
                "members on one corpus with other seeds, or fine-tune them from one parent."
            )


def _open_export(folder: Path, options: LoadOptions) -> Opened:
    config, tokenizer = ModelConfig.read(folder / EXPORT_CONFIG), Tokenizer.load(folder / TOKENIZER)
    engine = CTranslate2Engine(folder, tokenizer, options.device, options.precision)
    return Opened(Codec(config, tokenizer), engine)


def _convert_and_open(folder: Path, options: LoadOptions) -> Opened:
    import_ctranslate2()
    from nmt.engines.export import write_export
    from nmt.model_dir import StoredModel

    with tempfile.TemporaryDirectory() as scratch:
        write_export(StoredModel.load(folder), Path(scratch, "export"), options.precision)
        return _open_export(Path(scratch, "export"), options)
