"""Keeping the user's paths out of a model's card, which is shared with the model."""

import json
from pathlib import PureWindowsPath
from urllib.parse import urlsplit

import regex

from nmt.config.request import keys_that
from nmt.config.section import Is
from nmt.system.files import hub_name


def file_name(place: str) -> str:
    """The last part of an absolute path or a URL. A Hub data set's id stays whole."""
    if hub_name(place):
        return place
    if regex.match(r"\w\w+://", place):
        place = urlsplit(place).path or "/"
    path = PureWindowsPath(place)  # it splits at both kinds of slash
    return path.name if path.root else place


def shareable_override(key: str, value: object) -> str:
    """A setting as `key=value`, with file names in place of paths."""
    if key in keys_that(Is.PATH | Is.PATH_OR_URL):
        if isinstance(value, list):
            value = [file_name(str(place)) for place in value]
        elif isinstance(value, str):
            value = file_name(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"{key}={text}"
