"""The pieces that tell a model which languages to translate."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

from babel import Locale

from nmt.text.extension import with_control_pieces
from nmt.text.languages import base_language, closest_language, matching_language, subtags_of
from nmt.text.sentencepiece_model import Imported
from nmt.text.tokenizer import Tokenizer, target_tag

Entry = TypeVar("Entry")


class Tags(NamedTuple):
    """What each source starts with, and what the decoder is made to write first."""

    source: tuple[int, ...] = ()
    target: tuple[int, ...] = ()

    def added_to(self, pair: tuple[list[int], list[int]]) -> tuple[list[int], list[int]]:
        return [*self.source, *pair[0]], [*self.target, *pair[1]]


NO_TAGS = Tags()


def tags_for(tokenizer: Tokenizer, direction: tuple[str, str]) -> Tags:
    """The tags for these languages, however a fine-tuning run spells their codes."""
    source, target = direction

    def ids(by_language: Mapping[str, list[str]] | None, language: str) -> tuple[int, ...]:
        return tuple(tokenizer.ids_of(entry_for(language, by_language or {}) or []))

    if not (imported := tokenizer.imported):
        ours = own_tags(tokenizer)
        return Tags(ids(ours, matching_language(target, ours) or ""))
    if imported.tags_both_sides:
        return Tags(ids(imported.language_tags, source), ids(imported.language_tags, target))
    prefix = ids(entry_for(source, imported.prefixes), target)
    return Tags(prefix + ids(imported.language_tags, target))


def with_tags_for(tokenizer: Tokenizer, directions: Sequence[tuple[str, str]]) -> Tokenizer:
    """With tags for the new languages, if the model has tags or the run has several targets."""
    imported = tokenizer.imported
    if imported and imported.prefixes:
        return _with_prefixes(tokenizer, imported, directions)
    tagged = imported.language_tags if imported else own_tags(tokenizer)
    targets = dict.fromkeys(target for _, target in directions)
    if not tagged and len(targets) == 1:
        return tokenizer
    languages = chain(*directions) if imported and imported.tags_both_sides else targets
    find = closest_language if imported else matching_language
    new = {code: target_tag(code) for code in languages if not find(code, tagged)}
    tokenizer = with_control_pieces(tokenizer, new.values())
    if not imported:
        return tokenizer
    tags = tagged | {code: [piece] for code, piece in new.items()}
    return tokenizer.describing(imported.model_copy(update={"language_tags": tags}))


def _with_prefixes(
    tokenizer: Tokenizer, imported: Imported, directions: Sequence[tuple[str, str]]
) -> Tokenizer:
    """T5 is asked in English."""
    prefixes = {source: dict(by_target) for source, by_target in imported.prefixes.items()}
    for source, target in directions:
        by_target = prefixes.setdefault(closest_language(source, prefixes) or source, {})
        if not closest_language(target, by_target):
            (ids,) = tokenizer.encode([f"translate {_name(source)} to {_name(target)}:"])
            by_target[target] = tokenizer.pieces_of(ids)
    return tokenizer.describing(imported.model_copy(update={"prefixes": prefixes}))


def _name(code: str) -> str:
    return " ".join([Locale("en").languages.get(base_language(code), code), *subtags_of(code)])


def own_tags(tokenizer: Tokenizer) -> dict[str, list[str]]:
    """The tags of a model that we trained, by language."""
    pieces = tokenizer.pieces_of(tokenizer.banned_ids)
    return {piece[2:-1]: [piece] for piece in pieces if piece == target_tag(piece[2:-1])}


def entry_for(language: str, by_language: Mapping[str, Entry]) -> Entry | None:
    return by_language.get(closest_language(language, by_language) or "")
