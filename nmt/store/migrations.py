"""Bringing the files of older releases up to date, as they are opened. The files stay unchanged."""

from typing import Any

from pydantic import ValidationError

from nmt.text.hashed_lexicon import HashedLexicon
from nmt.text.lexicon import Lexicon

Content = dict[str, Any]


def model_config_from_1(content: Content) -> Content:
    """Only the version differs. It tells an older nmt that it cannot read the model's checks."""
    return content | {"format_version": 2}


def calibration_from_1(content: Content) -> Content:
    """Version 1 listed the corpus's words, where version 2 has their hashes."""
    try:
        words = content.get("lexicon") and Lexicon.model_validate(content["lexicon"])
        directions = content.get("directions", {}).items()
        return content | {
            "format_version": 2,
            "lexicon": words and HashedLexicon.of(words),
            "directions": {name: calibration_from_1(own) for name, own in directions},
        }
    except (ValidationError, AttributeError):
        return content  # the reader then says what is damaged
