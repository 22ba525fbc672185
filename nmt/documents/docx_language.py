"""The proofing language and the direction of a translated Word file."""

import copy

import regex

from nmt.documents.docx_paragraph import is_drawn
from nmt.documents.writing import LTR_LETTER, RTL_LETTER, direction_of, regional_tag
from nmt.documents.xml_tree import Element, child, children, made_like, name_of
from nmt.text.languages import likely_script

# Word keeps three languages for each run, and picks one by the script.
_EAST_ASIAN = {"Hans", "Hant", "Jpan", "Kore"}
_COMPLEX = "Beng Deva Gujr Guru Khmr Knda Laoo Mlym Mymr Orya Sinh Taml Telu Thai Tibt"
# Word refuses properties that are out of order. Each of these comes before those listed.
_AFTER_LANG = "eastAsianLayout specVanish oMath rPrChange"
_FOLLOWERS = {
    "lang": _AFTER_LANG,
    "rtl": f"cs em lang {_AFTER_LANG}",
    "bidi": "adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents suppressOverlap "
    "jc textDirection textAlignment textboxTightWrap outlineLvl divId cnfStyle rPr sectPr "
    "pPrChange",
    "bidiVisual": "tblStyleRowBandSize tblStyleColBandSize tblW jc tblCellSpacing tblInd "
    "tblBorders shd tblLayout tblCellMar tblLook tblCaption tblDescription tblPrChange",
}
_LTR_STRETCH = regex.compile(f"([{LTR_LETTER}](?:[^{RTL_LETTER}]*[{LTR_LETTER}\\d])?)")


class ProofingLanguage:
    def __init__(self, code: str) -> None:
        self._tag = regional_tag(code)  # empty for a code that names no language
        self._is_rtl = direction_of(code) == "rtl"
        script = likely_script(code)
        is_complex = self._is_rtl or script in _COMPLEX.split()
        self._slot = "bidi" if is_complex else "eastAsia" if script in _EAST_ASIAN else "val"

    def set_in_paragraph(self, paragraph: Element) -> None:
        if not self._tag:
            return
        if is_drawn(paragraph):
            self._set_in_drawing(paragraph)
            return
        _switch(paragraph, "pPr", "bidi", self._is_rtl)
        for mark in paragraph.iterfind("{*}pPr/{*}rPr/{*}lang"):
            self._name(mark)
        for run in list(paragraph.iter(_beside(paragraph, "r"))):
            if children(run, "t") and next(run.iterancestors(paragraph.tag)) is paragraph:
                self._set_in_run(run)

    def set_in_tables(self, root: Element) -> None:
        """The first column is where reading starts."""
        for table in root.iter(_beside(root, "tbl")) if self._tag else ():
            _switch(table, "tblPr", "bidiVisual", self._is_rtl)

    def set_in_defaults(self, root: Element) -> None:
        """In the styles or the settings. Without `proofState`, Word checks the spelling anew."""
        if not self._tag:
            return
        for element in root.iter(_beside(root, "lang"), _beside(root, "themeFontLang")):
            self._name(element)
        outdated = ["proofState"] if self._is_rtl else ["proofState", "bidi", "rtl"]
        for element in list(root.iter(*(_beside(root, name) for name in outdated))):
            element.getparent().remove(element)

    def _set_in_run(self, run: Element) -> None:
        properties = _properties(run, "rPr")
        self._name(_property(properties, "lang"))
        if self._slot == "bidi":  # these scripts have their own bold, italics and size
            for element in children(properties, "b", "i", "sz"):
                if child(properties, f"{name_of(element)}Cs") is None:
                    element.addnext(made_like(element, f"{name_of(element)}Cs", **element.attrib))
        else:
            _switch(run, "rPr", "cs", False)
        for stretch in _split_by_direction(run) if self._is_rtl else [run]:
            is_latin = _LTR_STRETCH.match(stretch[-1].text or "")
            _switch(stretch, "rPr", "rtl", self._is_rtl and not is_latin)

    def _set_in_drawing(self, paragraph: Element) -> None:
        for run in children(paragraph, "r"):
            _properties(run, "rPr").set("lang", self._tag)
        if self._is_rtl or paragraph.find("{*}pPr[@rtl]") is not None:
            _properties(paragraph, "pPr").set("rtl", str(int(self._is_rtl)))

    def _name(self, element: Element) -> None:
        element.set(_beside(element, self._slot), self._tag)


def _split_by_direction(run: Element) -> list[Element]:
    """Word would turn round the order of Latin words in a run that goes from right to left."""
    if len(run) != 2:  # its properties and its text
        return [run]
    runs = []
    for text in filter(None, _LTR_STRETCH.split(run[-1].text or "")):
        runs.append(copy.deepcopy(run))
        runs[-1][-1].text = text
        run.addprevious(runs[-1])
    run.getparent().remove(run)
    return runs


def _beside(element: Element, name: str) -> str:
    """This name in the element's namespace."""
    return str(element.tag.removesuffix(name_of(element)) + name)


def _properties(owner: Element, name: str) -> Element:
    if child(owner, name) is None:
        owner.insert(0, made_like(owner, name))
    return child(owner, name)


def _property(properties: Element, name: str) -> Element:
    """A missing one is added in its place. Those of later versions of Word come last."""
    if child(properties, name) is None:
        followers = _FOLLOWERS[name].split()
        later = (
            place
            for place, other in enumerate(properties)
            if name_of(other) in followers or other.tag != _beside(properties, name_of(other))
        )
        properties.insert(next(later, len(properties)), made_like(properties, name))
    return child(properties, name)


def _switch(owner: Element, group: str, name: str, is_on: bool) -> None:
    if is_on:
        _property(_properties(owner, group), name).attrib.clear()
    else:
        for element in owner.findall(f"{{*}}{group}/{{*}}{name}"):
            element.getparent().remove(element)
