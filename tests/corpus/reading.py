from pathlib import Path

from nmt.corpus.finding import find_corpus
from nmt.corpus.pairs import Languages

PAIRS = [("Hund", "dog"), ("Katze", "cat")]


def read(
    name, skipped=None, source_lang="de", target_lang="en", column_langs=None, encoding="utf-8"
):
    """`skipped` gets the reason and the place of each row that holds no pair."""
    languages = Languages(source_lang, target_lang, column_langs)
    corpus = find_corpus(str(name), "data.train", languages, encoding, Path())
    skipped = [] if skipped is None else skipped
    return list(corpus.pairs(lambda reason, place, _: skipped.append((reason, place))))


def read_as(name, content, skipped=None, **settings):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read(name, skipped, **settings)
