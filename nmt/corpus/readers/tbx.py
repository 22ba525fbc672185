"""Term bases in TBX, versions 2 and 3."""

from collections.abc import Iterator

import regex

from nmt.corpus.pairs import Languages, Pair, Skip
from nmt.corpus.readers.headings import columns_for
from nmt.corpus.readers.records import Record, record_pairs
from nmt.documents.source import Source
from nmt.documents.xml_tree import XML_LANG, Element, XmlFile, children
from nmt.system.text_file import TextFile

_PREFERRED = regex.compile("preferred")
_AVOIDED = regex.compile("deprecated|superseded|notRecomm")


def tbx_pairs(file: TextFile, languages: Languages, skip: Skip) -> Iterator[Pair]:
    return record_pairs(_records(file, languages), str(file), languages, skip)


def _records(file: TextFile, languages: Languages) -> Iterator[Record]:
    """Each of a concept's source terms, with its best term in every other language."""
    for entry in XmlFile(Source.read(file)).root.iter("{*}termEntry", "{*}conceptEntry"):
        terms: dict[str, list[Element]] = {}
        for language_set in children(entry, "langSet", "langSec"):
            language = language_set.get(XML_LANG) or language_set.get("lang") or "(no language)"
            terms.setdefault(language, []).extend(language_set.iter("{*}term"))
        codes = list(terms)
        best = {code: _best(of_language) for code, of_language in terms.items()}
        sources = [codes[n] for n in columns_for(codes, languages.source, languages)]
        synonyms = [{code: _text(term)} for code in sources for term in terms[code]]
        yield from ((f"line {entry.sourceline}", best | synonym) for synonym in synonyms or [{}])


def _best(terms: list[Element]) -> str:
    usable = [term for term in terms if not _AVOIDED.search(_status(term))]
    preferred = [term for term in usable if _PREFERRED.search(_status(term))]
    return next(map(_text, preferred + usable), "")


def _status(term: Element) -> str:
    notes = term.getparent().iter("{*}termNote", "{*}administrativeStatus", "{*}usageStatus")
    return " ".join(
        note.text or ""
        for note in notes
        if note.get("type", "Status").endswith(("Status", "Authorization"))
    )


def _text(term: Element) -> str:
    return " ".join("".join(term.itertext()).split())
