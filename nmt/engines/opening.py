"""Open a stored model or an export on the engine asked for. Only a stored model needs torch."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from nmt.config.settings import EngineName, EnginePrecision
from nmt.engines.ctranslate2_engine import CTranslate2Engine, import_ctranslate2
from nmt.engines.interface import Engine
from nmt.errors import UserError
from nmt.model_config import EXPORT_CONFIG, TOKENIZER, ModelConfig, find_model_folder, is_export
from nmt.tokenizer import Tokenizer


class Opened(NamedTuple):
    config: ModelConfig
    tokenizer: Tokenizer
    engine: Engine


def default_engine(path: Path) -> EngineName:
    return "ctranslate2" if is_export(find_model_folder(path)) else "torch"


def open_model(path: Path, engine: EngineName, device: str, precision: EnginePrecision) -> Opened:
    folder = find_model_folder(path)
    if engine == "ctranslate2":
        return (_open_export if is_export(folder) else _convert_and_open)(folder, device, precision)
    if precision == "int8":
        raise UserError("only CTranslate2 computes in int8. Add --engine ctranslate2.")
    from nmt.device import Runtime
    from nmt.engines.torch_engine import TorchEngine
    from nmt.model_dir import StoredModel

    stored, runtime = StoredModel.load(folder), Runtime.for_translating(device, precision)
    on_torch = TorchEngine(stored.model, stored.tokenizer, runtime)
    return Opened(stored.config, stored.tokenizer, on_torch)


def _open_export(folder: Path, device: str, precision: str) -> Opened:
    config, tokenizer = ModelConfig.read(folder / EXPORT_CONFIG), Tokenizer.load(folder / TOKENIZER)
    return Opened(config, tokenizer, CTranslate2Engine(folder, tokenizer, device, precision))


def _convert_and_open(folder: Path, device: str, precision: str) -> Opened:
    import_ctranslate2()
    from nmt.engines.export import write_export
    from nmt.model_dir import StoredModel

    with tempfile.TemporaryDirectory() as scratch:
        write_export(StoredModel.load(folder), Path(scratch, "export"), precision)
        return _open_export(Path(scratch, "export"), device, precision)
