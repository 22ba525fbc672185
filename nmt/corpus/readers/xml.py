"""Corpora in XML: translation memories in TMX, and WMT's SGML and IWSLT's XML.

They are parsed in constant memory, and nothing outside the file is ever opened.
"""

from collections.abc import Iterator
from functools import partial
from html.entities import html5
from itertools import zip_longest
from typing import Any, NamedTuple

import regex
from lxml import etree

from nmt.corpus.pairs import AnnotatedPair, Languages, Notice, Pair, Skip
from nmt.corpus.readers.records import FORBIDDEN, Record, keyed_pairs
from nmt.corpus.readers.variants import variants_of
from nmt.documents.xml_tree import XML_LANG, declared_encoding
from nmt.system.errors import UserError
from nmt.system.text_file import MAX_LINE_CHARACTERS, TextFile, too_long

# These mark where a formatting code stood. XML text cannot hold them.
_GAP, _OPENING, _CLOSING = "\0\1\2"
_FORMATTING_CODES = {"bpt": _OPENING, "ept": _CLOSING, "ph": _GAP, "it": _GAP, "ut": _GAP}
# A pair of codes around so little is inside a word: CO₂, 1ˢᵗ, or a menu's underlined letter.
_INSIDE_A_WORD = regex.compile(r"\x01(\d{1,3}[-+]?|\p{L}|(?<=\d\x01)\p{Ll}{2})\x02")
_CODES = regex.compile("[\0-\2]+")
# A code between two words becomes a space, except in scripts that are written without spaces.
_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]]"
_CLOSING_MARK = r"[^\w\s\p{Ps}\p{Pd}'’/\u3000-\u303f\uff00-\uffef]"
_GAP_BETWEEN_WORDS = regex.compile(rf"(?V1)\0(?={_LETTER})(?<={_LETTER}{_CLOSING_MARK}*\0)")


class _Unit(dict[str, str]):
    """Each language's first text."""

    def __init__(self) -> None:
        self.versions: dict[str, list[tuple[str, str]]] = {}  # each language's dates and texts


def tmx_pairs(file: TextFile, languages: Languages, skip: Skip) -> Iterator[Pair]:
    for pair, keys, unit in keyed_pairs(_units(file, skip), str(file), languages, skip):
        assert isinstance(unit, _Unit)
        annotated = AnnotatedPair.of(pair, variants_of(keys, languages.both))
        versions = unit.versions[keys[1]]
        annotated.versions = [
            (date, text) for date, text in versions if text.strip() and FORBIDDEN not in text
        ]
        if any(len(unit.versions[key]) > 1 for key in keys):
            skip(Notice("some units have a language twice, and give only one pair"), "", [])
        yield annotated


def _units(file: TextFile, skip: Skip) -> Iterator[Record]:
    number = 0
    for number, unit in enumerate(_elements(file, "tu"), 1):
        texts = _Unit()
        for variant in (child for child in unit if _name_of(child) == "tuv"):
            language = variant.get(XML_LANG) or variant.get("lang") or "(no language)"
            marked = " ".join(
                "".join(_parts(child)) for child in variant if _name_of(child) == "seg"
            )
            text = _without_codes(_INSIDE_A_WORD.sub(r"\1", marked) if "\1" in marked else marked)
            texts.setdefault(language, text)
            texts.versions.setdefault(language, []).append((_date_of(variant, unit), text))
        yield f"unit {number}", texts
    if not number:
        raise UserError(
            f"{file} holds no TMX units. For a pair of WMT or IWSLT files, such as talks.de.xml "
            "and talks.en.xml, give their prefix, talks."
        )


def _date_of(variant: Any, unit: Any) -> str:
    """When the text was last changed, in a form that sorts by time. It may be empty."""
    changed = variant.get("changedate") or unit.get("changedate")
    date = changed or variant.get("creationdate") or unit.get("creationdate") or ""
    return date.replace("-", "").replace(":", "")


def _without_codes(text: str) -> str:
    text, codes = _CODES.subn(_GAP, text)
    return _GAP_BETWEEN_WORDS.sub(" ", text).replace(_GAP, "") if codes else text


def _parts(element: Any) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        yield from _FORMATTING_CODES.get(_name_of(child)) or _parts(child)
        yield child.tail or ""


class SegElement(NamedTuple):
    document: str
    number: str
    text: str

    def __str__(self) -> str:
        return f"segment {self.number} of document {self.document}"


def segments_of(file: TextFile) -> Iterator[SegElement]:
    segment = None
    languages = set()
    for element in _elements(file, "seg"):
        languages |= {ancestor.get("lang") for ancestor in element.iterancestors()} - {None}
        if len(languages) > 1:
            raise UserError(
                f"{file} holds several languages, as WMT's XML does from 2021 on. Unpack it into "
                "plain text, with one file for each."
            )
        document = next(
            filter(None, (ancestor.get("docid") for ancestor in element.iterancestors())), ""
        )
        text = "".join(element.itertext()).replace("\n", " ").replace(FORBIDDEN, " ").strip(" ")
        segment = SegElement(document, element.get("id", ""), text)
        if len(text) > MAX_LINE_CHARACTERS:
            raise too_long(f"{file}, {segment},")
        yield segment
    if segment is None:
        raise UserError(f"{file} holds no <seg> elements. To read it line by line, rename it .txt.")


def segment_pairs(source_file: TextFile, target_file: TextFile) -> Iterator[Pair]:
    counts = [0, 0]
    first_mismatch = ""
    for source, target in zip_longest(segments_of(source_file), segments_of(target_file)):
        counts[0] += source is not None
        counts[1] += target is not None
        if source is None or target is None or first_mismatch:
            continue
        if (source.document, source.number) == (target.document, target.number):
            yield source.text, target.text
        else:
            first_mismatch = f" Where the first has {source}, the second has {target}."
    if first_mismatch or counts[0] != counts[1]:
        raise UserError(
            f"the two sides do not match: {source_file} has {counts[0]} segments, and "
            f"{target_file} has {counts[1]}.{first_mismatch}"
        )


_FORBIDDEN_CHARACTER = regex.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SUSPECT = regex.compile(
    r"""<!\[CDATA\[.*?(?:\]\]>|\Z)
    | &(?!(?:amp|lt|gt|quot|apos);)
      (?: \#(?P<decimal>[0-9]{1,8});
        | \#[xX](?P<hex>[0-9a-fA-F]{1,8});
        | (?P<name>[A-Za-z][\w.-]*;) )?
    | <(?![\p{L}_/!?])""",
    regex.DOTALL | regex.VERBOSE,
)
_LAST_SEGMENT_END = regex.compile(r"(?r)</seg\s*>|</tu\s*>", regex.IGNORECASE)
_ENTITY_DECLARATION = regex.compile(r"<!ENTITY\s+(\S+)")
_DECLARATION = regex.compile(r"\A\ufeff?(\s*)(?:<\?xml\s.*?\?>)?")
_MAX_CHARACTERS_BETWEEN_SEGMENTS = 8 * MAX_LINE_CHARACTERS  # entities and tags take room too


def _elements(file: TextFile, tag: str) -> Iterator[Any]:
    """Yield each element of this name. libxml2 limits nesting and the growth of entities."""
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{tag}", f"{{*}}{tag.upper()}"],
        resolve_entities="internal",
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    own_entities: set[str] = set()
    try:
        for text in _whole_segments(file):
            own_entities.update(_ENTITY_DECLARATION.findall(text))
            allowed = _FORBIDDEN_CHARACTER.sub(FORBIDDEN, text)
            parser.feed(_SUSPECT.sub(partial(_mended, own_entities), allowed).encode())
            for _, element in parser.read_events():
                yield element
                _forget_all_before(element)
        parser.close()
    except etree.XMLSyntaxError as error:
        reason = error.msg.partition(", line ")[0].partition(", use XML_")[0]
        raise UserError(
            f"{file}, line {error.lineno}, cannot be read as XML: {reason}. Mend that line, or "
            "export the file again."
        ) from None


def _name_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2].lower()


def _whole_segments(file: TextFile) -> Iterator[str]:
    """Yield the text in parts that end with a segment, so that none ends inside an entity."""
    pending = ""
    for number, block in enumerate(file.declaring(declared_encoding(file.head(200))).blocks()):
        searched = max(0, len(pending) - 10)
        pending += block if number else _DECLARATION.sub(r"\1", block, count=1)
        if last := _LAST_SEGMENT_END.search(pending, pos=searched):
            yield pending[: last.end()]
            pending = pending[last.end() :]
        elif len(pending) > _MAX_CHARACTERS_BETWEEN_SEGMENTS:
            raise too_long(f"a segment of {file}")
    yield pending


def _mended(own_entities: set[str], suspect: regex.Match[str]) -> str:
    """Make a bare & or <, an HTML entity or a forbidden character into valid XML."""
    if suspect["decimal"] or suspect["hex"]:
        code = int(suspect["decimal"]) if suspect["decimal"] else int(suspect["hex"], 16)
        is_allowed = code <= 0x10FFFF and not _FORBIDDEN_CHARACTER.match(chr(code))
        return f"&#{code};" if is_allowed else FORBIDDEN
    if (name := suspect["name"]) and name[:-1] not in own_entities:
        return "".join(f"&#{ord(character)};" for character in html5.get(name, suspect[0]))
    return {"&": "&amp;", "<": "&lt;"}.get(suspect[0], suspect[0])


def _forget_all_before(element: Any) -> None:
    for node in (element, *element.iterancestors()):
        while node.getprevious() is not None:
            del node.getparent()[0]
