"""XLIFF 2's stretches from <sm translate="no"/> to <em/>, which may run over several segments."""

from nmt.documents.document import Code, Text
from nmt.documents.xliff_file import Segment, content_of
from nmt.documents.xml_tree import Element, is_balanced, name_of


def protected_texts(unit: Element, segments: list[Segment]) -> list[Text]:
    """The text of each segment's source, with a code in place of each such stretch."""
    if unit.find(".//{*}source//{*}sm[@translate='no']") is None:
        return [content_of(segment.source) for segment in segments]
    open_ids = set[str]()
    # A stretch may also start or end in an <ignorable>.
    texts = {source: _protected(source, open_ids) for source in unit.iterfind("*/{*}source")}
    return [texts[segment.source] for segment in segments]


def _protected(source: Element, open_ids: set[str]) -> Text:
    """`open_ids` has the stretches that have started and not ended, and is kept up to date."""
    text = Text()
    stretch = Text()
    for part in content_of(source):
        was_inside = bool(open_ids)
        if isinstance(part, Code) and hasattr(part.data, "tag"):
            # A code that is copied whole may hold a marker too.
            for marker in part.data.iter("{*}sm", "{*}em"):
                if name_of(marker) == "em":
                    open_ids.discard(marker.get("startRef"))
                elif marker.get("translate") == "no":
                    open_ids.add(marker.get("id"))
        (stretch if was_inside or open_ids else text).append(part)
        if not open_ids:
            text += _as_codes(stretch)
            stretch = []
    return text + _as_codes(stretch)


def _as_codes(stretch: Text) -> Text:
    """One code, unless the stretch crosses the edge of an element such as <pc>."""
    if stretch and is_balanced(stretch):
        is_fixed = any(isinstance(part, Code) and part.is_fixed for part in stretch)
        return [Code("lone", stretch, is_fixed=is_fixed)]
    return [Code("lone", [part]) if isinstance(part, str) else part for part in stretch]
