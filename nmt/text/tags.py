"""The pieces that tell a model which languages to translate."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from nmt.text.languages import closest_language, matching_language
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


def own_tags(tokenizer: Tokenizer) -> dict[str, list[str]]:
    """The tags of a model that we trained, by language."""
    pieces = tokenizer.pieces_of(tokenizer.banned_ids)
    return {piece[2:-1]: [piece] for piece in pieces if piece == target_tag(piece[2:-1])}


def entry_for(language: str, by_language: Mapping[str, Entry]) -> Entry | None:
    return by_language.get(closest_language(language, by_language) or "")
