"""What clients ask before they translate: `/frontend/settings` and `/spec`."""

from nmt import __version__
from nmt.server import fields
from nmt.server.directions import Directions
from nmt.server.uploads import ENDINGS
from nmt.text.languages import english_name

_TYPING_PAUSE_MILLISECONDS = 250
_FIELDS = {
    "q": ("string", "The text. In JSON it may be a list of texts."),
    "file": ("file", "A document. Its name tells its format."),
    "source": ("string", "A language's code, or auto."),
    "target": ("string", "A language's code."),
    "format": ("string", "text or html."),
    "alternatives": ("integer", "How many other translations to add."),
    "flagged_lines": ("boolean", "Add the flags of each line."),
    "encoding": ("string", "The file's text encoding, if it is not UTF-8."),
    "ignore_languages": ("boolean", "Translate a file that seems to be in another language."),
    "whole_review": ("boolean", "List every flagged segment."),
    "api_key": ("string", "The key, if the server has one."),
}


def settings(directions: Directions, has_key: bool) -> dict[str, object]:
    source = next(code for code, targets in directions.targets.items() if targets)
    first_direction = {"source": source, "target": directions.targets[source][0]}
    return {
        "apiKeys": has_key,
        "keyRequired": has_key,
        "charLimit": fields.MAX_CHARACTERS,
        "frontendTimeout": _TYPING_PAUSE_MILLISECONDS,
        "suggestions": False,
        "filesTranslation": True,
        "supportedFilesFormat": ENDINGS,
        "fileSizeLimit": fields.MAX_UPLOAD_BYTES,
        "language": {
            side: {"code": code, "name": english_name(code)}
            for side, code in first_direction.items()
        },
    }


def spec() -> dict[str, object]:
    """The routes in Swagger 2.0. Clients know the protocol by its title."""
    translate = _post(
        "Translate a text.", "q source target", "format alternatives flagged_lines api_key"
    )
    translate_file = _post(
        "Translate a document.",
        "file source target",
        "encoding ignore_languages whole_review api_key",
    )
    return {
        "swagger": "2.0",
        "info": {
            "title": "LibreTranslate",
            "description": "This server is nmt, which speaks LibreTranslate's protocol.",
            "version": __version__,
        },
        "produces": ["application/json"],
        "paths": {
            "/translate": translate,
            "/translate_file": translate_file,
            "/detect": _post("Rank the served languages for a text.", "q", "api_key"),
            "/languages": _get("List the languages, each with its targets."),
            "/frontend/settings": _get("Tell the limits, and whether a key is needed."),
            "/health": _get("Tell that the server runs."),
        },
    }


def _get(summary: str) -> dict[str, object]:
    return {"get": _operation(summary)}


def _post(summary: str, required: str, optional: str) -> dict[str, object]:
    parameters = [
        {
            "name": name,
            "in": "formData",
            "required": name in required.split(),
            "type": _FIELDS[name][0],
            "description": _FIELDS[name][1],
        }
        for name in f"{required} {optional}".split()
    ]
    form = {"consumes": ["multipart/form-data"], "parameters": parameters}
    return {"post": _operation(summary) | form}


def _operation(summary: str) -> dict[str, object]:
    responses = {
        "200": {"description": "The answer."},
        "default": {"description": "An object whose field error names the cause."},
    }
    return {"summary": summary, "responses": responses}
