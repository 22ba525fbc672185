"""The `lang` and `dir` of a translated page."""

from collections import Counter
from collections.abc import Iterator
from html import unescape
from typing import NamedTuple

import regex

from nmt.documents.document import Declared, Document
from nmt.documents.edits import EditedText
from nmt.documents.html_tokens import INLINE, Token, add_attribute, attributes_of
from nmt.documents.writing import (
    Direction,
    count_letters,
    direction_of,
    language_tag,
    main_direction,
)
from nmt.text.languages import base_language

_CODE_ELEMENTS = {"code", "kbd", "pre", "samp", "tt"}
_LANGUAGE = regex.compile(r"[A-Za-z]{2,3}(?:[-_]\w+)*")


class _Element(NamedTuple):
    token: Token
    letters: Counter[Direction]  # of the text in it that is translated

    @property
    def language(self) -> str:
        attributes = self.token.attributes
        code = attributes.get("lang") or attributes.get("xml:lang", "")
        return code if _LANGUAGE.fullmatch(code) else ""

    @property
    def is_outermost(self) -> bool:
        token = self.token
        return token.depth == 0 and token.name not in INLINE and token.name != "head"

    @property
    def is_root(self) -> bool:
        return self.token.name in ("html", "body")


def update_declarations(document: Document, file: EditedText, tokens: list[Token]) -> None:
    """Give the target's language and direction where the source's are declared.

    An element in another language or script, such as a quotation, keeps its own.
    """
    elements = list(_elements(file, tokens))
    outer = (element for element in elements if element.is_root or element.is_outermost)
    language = next((element.language for element in outer if element.language), "")
    directions = _source_directions(elements, language)
    tag = language_tag(document.target_lang)
    direction = direction_of(document.target_lang)
    for element in elements:
        token = element.token
        if token.name == "html" and element.language:
            document.languages.append(Declared("source", element.language))
        if element.language and base_language(element.language) != base_language(language):
            continue
        has_prose = element.letters.total() and main_direction(element.letters) in directions
        # In Markdown, the text of a <div> may follow in other blocks.
        is_wrapper = element.is_outermost and token.name == "div" and not element.letters.total()
        if not (has_prose or is_wrapper or element.is_root):
            continue
        for name, start, end, _ in attributes_of(file, token):
            value = file.text[start:end].lower()
            if name in ("lang", "xml:lang") and _LANGUAGE.fullmatch(value):
                file.replace(start, end, lambda: tag)
            elif name == "dir" and token.name != "bdo" and {value, direction} == {"ltr", "rtl"}:
                file.replace(start, end, lambda: direction)


def add_direction(document: Document, file: EditedText, tokens: list[Token]) -> None:
    """A page runs from left to right unless it says otherwise. Its code goes on doing so."""
    if direction_of(document.target_lang) == "ltr":
        return
    elements = list(_elements(file, tokens))
    if not any("dir" in element.token.attributes for element in elements if element.is_root):
        for element in elements:
            has_words = element.letters.total() or element.is_root
            if element.is_outermost and has_words and "dir" not in element.token.attributes:
                add_attribute(file, element.token, "dir", lambda: "rtl")
    if _source_directions(elements, "") == {"ltr"}:
        for token in tokens:
            is_code = token.kind == "whole" and token.name in _CODE_ELEMENTS
            if is_code and token.depth and "dir" not in token.attributes:
                add_attribute(file, token, "dir", lambda: "ltr")


def _source_directions(elements: list[_Element], language: str) -> set[Direction]:
    letters = Counter[Direction]()
    for element in elements:
        if element.token.depth == 0:
            letters.update(element.letters)
    return {main_direction(letters), *([direction_of(language)] if language else [])}


def _elements(file: EditedText, tokens: list[Token]) -> Iterator[_Element]:
    """The elements with content. An element's letters are complete once all are read."""
    stack = list[_Element]()
    for token in [*tokens, Token("end", 0, 0)]:
        while len(stack) > token.depth:
            letters = stack.pop().letters
            if stack:
                stack[-1].letters.update(letters)
        if token.kind == "start":
            stack.append(_Element(token, Counter()))
            yield stack[-1]
        elif token.kind == "text" and stack:
            stack[-1].letters.update(count_letters(unescape(file.text[token.start : token.end])))
