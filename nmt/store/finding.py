"""From the path or name that a user gives to a folder in our own layout."""

from pathlib import Path

from nmt.store.model_config import CONFIG, EXPORT_FILES, MODEL_FILES, is_export
from nmt.store.pretrained.importing import import_model, is_pretrained
from nmt.system.errors import UserError


def find_model_folder(path: Path) -> Path:
    """The model directory or export at this path, or in the run there. It must be complete.

    A pretrained model gives its converted copy in the cache.
    """
    if is_pretrained(path):
        return import_model(path)
    if not path.is_dir():
        raise UserError(f"there is no model directory or run directory at {path}.{_hint(path)}")
    folder = path / "model" if (path / "model").is_dir() else path
    needed = EXPORT_FILES if is_export(folder) else MODEL_FILES
    missing = [name for name in needed if not (folder / name).is_file()]
    if folder == path and CONFIG in missing and (path / "config.yaml").exists():
        raise UserError(f"the run in {path} has no model yet. Its first validation writes one.")
    if missing:
        raise UserError(f"the model directory {folder} is incomplete: no {', '.join(missing)}.")
    return folder


def _hint(path: Path) -> str:
    may_be_an_id = len(path.parts) == 2 and not (path.anchor or path.parent.exists())
    return f" A model on the Hugging Face Hub is named hf://{path.as_posix()}." * may_be_an_id
