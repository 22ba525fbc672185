"""A unit as a line for the translator, with a short tag for each code, and back again."""

from collections import Counter
from itertools import count

import regex

from nmt.documents.document import Code, Kind, Text, merged, plain
from nmt.text.icu import has_choices
from nmt.text.spans import Span, paired_tags

# The patterns that protect any line take these as the same kinds of span.
_TAGS: dict[Kind, str] = {
    "open": "<{}>",
    "close": "</{}>",
    "word": "{{{}}}",
    "mark": "<{}/>",
    "break": "<br {}/>",
    "note": "<sup {}/>",
}
_BEFORE_A_WORD, _AFTER_A_WORD = (
    regex.compile(r"""[\s\p{Ps}\p{Pi}"'„/]?"""),
    regex.compile(r"\W?"),
)


def partners(text: Text) -> dict[int, int]:
    """Map the place of each opening code that is closed again to the place of its closing code."""
    return paired_tags(
        [
            Span(0, 0, "", part.kind, part.name)  # type: ignore[arg-type]
            if isinstance(part, Code)
            else Span(0, 0, "")
            for part in text
        ]
    )


def _kinds(text: Text) -> dict[Code, Kind]:
    """Each code's kind in this text. Half of a pair is a mark."""
    pairs, kinds = partners(text), dict[Code, Kind]()
    paired = {*pairs, *pairs.values()}
    for place, code in enumerate(text):
        if isinstance(code, str):
            continue
        kinds[code] = code.kind
        if code.kind in ("open", "close") and place not in paired:
            kinds[code] = "mark"
        elif code.kind == "lone":
            before, after = plain(text[place - 1 : place]), plain(text[place + 1 : place + 2])
            is_alone = _BEFORE_A_WORD.fullmatch(before[-1:]) and _AFTER_A_WORD.fullmatch(after[:1])
            kinds[code] = "word" if is_alone else "mark"
    return kinds


def trimmed(text: Text) -> tuple[Text, Text, Text]:
    """What starts a text, its core, and what ends it. The ends are space and markup, and stay."""
    atoms = [atom for part in text for atom in (_spaced(part) if isinstance(part, str) else [part])]
    kinds, pairs, start, end = _kinds(text), partners(atoms), 0, len(atoms)
    openers = {last: first for first, last in pairs.items()}

    def is_edge(atom: str | Code) -> bool:
        return atom.isspace() if isinstance(atom, str) else kinds[atom] in ("mark", "break", "note")

    while start < end:
        if is_edge(atoms[start]):
            start += 1
        elif is_edge(atoms[end - 1]):
            end -= 1
        elif pairs.get(start) == end - 1:
            start, end = start + 1, end - 1
        elif pairs.get(start) == start + 1:  # an anchor or an icon
            start += 2
        elif openers.get(end - 1) == end - 2:
            end -= 2
        else:
            break
    return merged(atoms[:start]), merged(atoms[start:end]), merged(atoms[end:])


def _spaced(text: str) -> Text:
    """Its outer spaces, and what is between them."""
    start, core = len(text) - len(text.lstrip()), text.strip()
    return [part for part in (text[:start], core, text[start + len(core) :]) if part]


class TaggedText:
    def __init__(self, text: Text) -> None:
        self._head, core, self._tail = trimmed(text)
        words, kinds, pairs = plain(core), _kinds(core), partners(core)
        prefix = "x" * (1 + max(map(len, regex.findall(r"x++(?=\d)", words)), default=0))
        self._pattern = regex.compile(rf"(<(?:/|br |sup )?{prefix}\d+/?>|\{{{prefix}\d+\}})")
        self._codes, self._closers = dict[str, Code](), dict[Code, Code]()
        numbers, closing, parts = count(1), dict[int, int](), []
        for place, part in enumerate(core):
            if isinstance(part, Code):
                number = closing.get(place) or next(numbers)
                if isinstance(closer := core[pairs.get(place, place)], Code) and closer is not part:
                    closing[pairs[place]], self._closers[part] = number, closer
                self._codes[tag := _TAGS[kinds[part]].format(f"{prefix}{number}")] = part
            parts.append(tag if isinstance(part, Code) else part)
        self._ordered = [code for code, kind in kinds.items() if code.is_fixed or kind == "mark"]
        self.line = "".join(parts)

    def restored(self, translation: str) -> Text | None:
        """The translation with its codes, or None if one is lost, added or out of place."""
        parts = self._pattern.split(translation.strip())
        tags = Counter(parts[1::2])
        # A plural form that is added repeats the codes of the form that it copies.
        may_repeat = has_choices(self.line)
        if tags.keys() != self._codes.keys() or (tags.total() > len(tags) and not may_repeat):
            return None
        codes = [self._codes[tag] for tag in parts[1::2]]
        ordered = set(self._ordered)
        if [code for code in dict.fromkeys(codes) if code in ordered] != self._ordered:
            return None
        core = (self._codes[part] if n % 2 else part for n, part in enumerate(parts))
        return merged([*self._head, *core, *self._tail]) if self._is_nested(codes) else None

    def _is_nested(self, codes: list[Code]) -> bool:
        closers, owed = set(self._closers.values()), list[Code]()
        for code in codes:
            if code in self._closers:
                owed.append(self._closers[code])
            elif code in closers and (not owed or owed.pop() is not code):
                return False
        return not owed
