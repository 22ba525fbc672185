from pathlib import Path

from nmt.config.settings import DataSettings
from nmt.data.corpus import find_corpus

PAIRS = [("Hund", "dog"), ("Katze", "cat")]


def read(name, skipped=None, **settings):
    """`skipped` gets the reason and the place of each row that holds no pair."""
    settings = DataSettings(**{"source_lang": "de", "target_lang": "en"} | settings)
    corpus = find_corpus(str(name), "data.train", settings, Path())
    skipped = [] if skipped is None else skipped
    return list(corpus.pairs(settings, lambda reason, place, _: skipped.append((reason, place))))


def read_as(name, content, skipped=None, **settings):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read(name, skipped, **settings)
