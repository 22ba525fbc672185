"""Links to headings. A heading's anchor is made from its text, so translating changes it."""

import html
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import PurePath
from typing import NamedTuple
from urllib.parse import unquote

import regex

from nmt.documents.html_tokens import tokens_of
from nmt.documents.markdown_inline import Page
from nmt.system.console import log

_ADDRESS = regex.compile(
    r"""(?:\][(:]\s*+<?|\s(?:href|to)\s*+=\s*+["']?)"""
    r"""(?P<address>(?P<file>[^\s#:"'<>()\]]*+)#(?P<anchor>[^\s"'<>()]++))"""
)
_MARKDOWN_FILE = regex.compile(r"(?i).*\.(?:mdx?|markdown)")
_SHOWN = {"text", "text_special", "code_inline", "word"}


class Heading(NamedTuple):
    start: int  # of its text in the file
    end: int
    is_html: bool = False


def follow_headings(page: Page, headings: list[Heading], is_mkdocs: bool) -> None:
    """Point each link within the file at GitHub's anchor for its translated heading.

    MkDocs drops accents and other scripts from anchors. There, such a heading gets GitHub's too.
    """
    links = list(_links_within(page))
    if not links:
        return
    file = page.file
    old = [_text_of(page, heading, file.text[heading.start : heading.end]) for heading in headings]
    new = [_text_of(page, heading, file.part(heading.start, heading.end)) for heading in headings]
    by_github = {anchor: number for number, anchor in enumerate(_github_anchors(old))}
    by_mkdocs = {anchor: number for number, anchor in enumerate(_mkdocs_anchors(old))}
    is_mkdocs |= any(name in by_mkdocs and name not in by_github for name, _ in links)
    anchors = _github_anchors(new)
    mkdocs_anchors = _mkdocs_anchors(new)
    linked = set[int]()
    for name, place in links:
        number = by_github.get(name, by_mkdocs.get(name))
        if number is None or not anchors[number]:
            continue
        if old[number] != new[number] or name not in (anchors[number], mkdocs_anchors[number]):
            file.replace(*place, partial(str, f"#{anchors[number]}"))
            linked.add(number)
    for number in linked:
        if is_mkdocs and anchors[number] != mkdocs_anchors[number]:
            start = headings[number].start
            file.replace(start, start, partial(str, f'<a id="{anchors[number]}"></a>'))


def _links_within(page: Page) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each such link's anchor, and the place of its address."""
    file = page.file
    source = page.document.source
    other_files = dict[str, None]()
    for start, end in page.link_places:
        for link in _ADDRESS.finditer(file.text, start, end):
            if link["file"].removeprefix("./") in ("", PurePath(str(source)).name):
                yield unquote(link["anchor"]).lower(), link.span("address")
            elif _MARKDOWN_FILE.fullmatch(link["file"]):
                other_files[link["file"]] = None
    if other_files:
        log.warning(
            f"{source} links to headings in {', '.join(list(other_files)[:5])}. If you translate "
            "those files too, correct the links, since a heading's anchor changes with its text."
        )


def _text_of(page: Page, heading: Heading, content: str) -> str:
    if heading.is_html:
        texts = (content[t.start : t.end] for t in tokens_of(content) if t.kind == "text")
        return html.unescape("".join(texts)).strip()
    tokens = page.parse_inline(content)
    return "".join(token.content for token in tokens if token.type in _SHOWN)


def _github_anchors(texts: list[str]) -> list[str]:
    kept = (regex.sub(r"[^\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc} -]", "", text.lower()) for text in texts)
    return _numbered((text.replace(" ", "-") for text in kept), "-", taken=set())


def _mkdocs_anchors(texts: list[str]) -> list[str]:
    plain = (unicodedata.normalize("NFKD", text).encode("ascii", "ignore") for text in texts)
    kept = (regex.sub(r"[^\w\s-]", "", text.decode()).strip().lower() for text in plain)
    return _numbered((regex.sub(r"[-\s]+", "-", text) for text in kept), "_", taken={""})


def _numbered(names: Iterable[str], separator: str, taken: set[str]) -> list[str]:
    """A name that is taken gets a number."""
    anchors = list[str]()
    repeats = Counter[str]()
    for name in names:
        anchor = name
        while anchor in taken:
            repeats[name] += 1
            anchor = f"{name}{separator}{repeats[name]}"
        taken.add(anchor)
        anchors.append(anchor)
    return anchors
