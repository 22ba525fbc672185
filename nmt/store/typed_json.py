"""Reading a stored JSON file into its type."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from nmt.config.section import describe_problem
from nmt.system.errors import UserError
from nmt.system.files import check_format_version, read_json

Stored = TypeVar("Stored", bound=BaseModel)
Content = dict[str, Any]


def read_stored(
    path: Path, kind: type[Stored], newest: int, migrate: Callable[[Content], Content] = dict
) -> Stored:
    """The file's format version may be at most `newest`."""
    content = read_json(path)
    content = migrate(content) if isinstance(content, dict) else {}
    check_format_version(content.get("format_version"), newest, path)
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise UserError(f"{path} is damaged: {describe_problem(error.errors()[0])}") from None
