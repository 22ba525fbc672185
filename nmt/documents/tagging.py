"""A unit as a line for the translator, with a short tag for each code, and back again."""

from collections import Counter
from itertools import count, pairwise

import regex

from nmt.documents.document import LINK, Code, Kind, Text, merged, plain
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
_BEFORE_A_WORD = regex.compile(r"""[\s\p{Ps}\p{Pi}"'„/]?""")
_AFTER_A_WORD = regex.compile(r"\W?")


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
    pairs = partners(text)
    kinds = dict[Code, Kind]()
    paired = {*pairs, *pairs.values()}
    for place, code in enumerate(text):
        if isinstance(code, str):
            continue
        kinds[code] = code.kind
        if code.kind in ("open", "close") and place not in paired:
            kinds[code] = "mark"
        elif code.kind == "lone":
            before = plain(text[place - 1 : place])
            after = plain(text[place + 1 : place + 2])
            is_alone = _BEFORE_A_WORD.fullmatch(before[-1:]) and _AFTER_A_WORD.fullmatch(after[:1])
            kinds[code] = "word" if is_alone else "mark"
    return kinds


def trimmed(text: Text) -> tuple[Text, Text, Text]:
    """What starts a text, its core, and what ends it. The ends are space and markup, and stay."""
    atoms = [atom for part in text for atom in (_spaced(part) if isinstance(part, str) else [part])]
    kinds = _kinds(text)
    pairs = partners(atoms)
    start = 0
    end = len(atoms)
    openers = {last: first for first, last in pairs.items()}

    def is_edge(atom: str | Code) -> bool:
        return atom.isspace() if isinstance(atom, str) else kinds[atom] in ("mark", "break", "note")

    while start < end:
        if is_edge(atoms[start]):
            start += 1
        elif is_edge(atoms[end - 1]):
            end -= 1
        elif pairs.get(start) == end - 1:
            start = start + 1
            end = end - 1
        elif pairs.get(start) == start + 1:  # an anchor or an icon
            start += 2
        elif openers.get(end - 1) == end - 2:
            end -= 2
        else:
            break
    return merged(atoms[:start]), merged(atoms[start:end]), merged(atoms[end:])


def _spaced(text: str) -> Text:
    """Its outer spaces, and what is between them."""
    start = len(text) - len(text.lstrip())
    core = text.strip()
    return [part for part in (text[:start], core, text[start + len(core) :]) if part]


def _with_items_apart(text: Text) -> Text:
    """A row of links or buttons, as in a menu, is no sentence. Put a break between its items."""
    pairs = partners(text)
    items = list[tuple[int, int]]()
    place = 0
    while place < len(text):
        if place in pairs:
            items.append((place, pairs[place]))
        elif any(map(str.isalpha, plain(text[place : place + 1]))):
            return text
        place = pairs.get(place, place) + 1
    breaks = set()
    for (_, end), (start, last) in pairwise(items):
        names = {code.name for code in (text[end], text[start]) if isinstance(code, Code)}
        gap = plain(text[end:start])
        starts_anew = plain(text[start:last])[:1].isupper()
        if (
            names <= {LINK, "button"}
            or regex.search("[|·•]", gap)
            or (names == {"span"} and not gap and starts_anew)
        ):
            breaks |= {end + 1, start}
    result = Text()
    for place, part in enumerate(text):
        result += [Code("break", None), part] if place in breaks else [part]
    return result


def _is_ours(part: str | Code) -> bool:
    return isinstance(part, Code) and part.data is None


class TaggedText:
    def __init__(self, text: Text) -> None:
        self._head, core, self._tail = trimmed(text)
        core = _with_items_apart(core)
        words = plain(core)
        kinds = _kinds(core)
        pairs = partners(core)
        prefix = "x" * (1 + max(map(len, regex.findall(r"x++(?=\d)", words)), default=0))
        self._pattern = regex.compile(rf"(<(?:/|br |sup )?{prefix}\d+/?>|\{{{prefix}\d+\}})")
        self._codes = dict[str, Code]()
        self._closers = dict[Code, Code]()
        numbers = count(1)
        closing = dict[int, int]()
        parts = []
        for place, part in enumerate(core):
            if isinstance(part, Code):
                number = closing.get(place) or next(numbers)
                if isinstance(closer := core[pairs.get(place, place)], Code) and closer is not part:
                    closing[pairs[place]] = number
                    self._closers[part] = closer
                self._codes[tag := _TAGS[kinds[part]].format(f"{prefix}{number}")] = part
            parts.append(tag if isinstance(part, Code) else part)
        self._ordered = [code for code, kind in kinds.items() if code.is_fixed or kind == "mark"]
        self._halves = {
            code
            for code, kind in kinds.items()
            if kind == "mark" and code.kind in ("open", "close")
        }
        self._nesting = self._nesting_of([part for part in core if isinstance(part, Code)])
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
        text = merged([*self._head, *(piece for piece in core if not _is_ours(piece)), *self._tail])
        has_links = all(self._codes[tag].name != LINK for tag in self.emptied(translation))
        return text if has_links and self._nesting_of(codes) == self._nesting else None

    def with_links_filled(self, translation: str) -> str:
        """A link whose words the model has dropped gets those of the source back."""
        for tag in (tag for tag in self.emptied(translation) if self._codes[tag].name == LINK):
            pair = regex.compile(rf"{tag}([^<{{]*+)</{tag[1:]}")
            if (ours := pair.search(self.line)) and (theirs := pair.search(translation)):
                before = translation[: theirs.start()] + theirs[1]
                after = translation[theirs.end() :]
                translation = f"{before.rstrip()} {ours[0]}{' ' * after[:1].isalnum()}{after}"
        return translation

    def emptied(self, translation: str) -> list[str]:
        """The opening tags that held a word, and hold none in the translation."""
        lost = self._holding_words(self.line) - self._holding_words(translation)
        return [tag for tag in self._codes if tag in lost]

    def _holding_words(self, line: str) -> set[str]:
        parts = self._pattern.split(line)
        holding = set[str]()
        opened = list[str]()
        for number, part in enumerate(parts):
            if regex.search(r"\w", part) and (number % 2 == 0 or part[0] == "{"):
                holding.update(opened)
            elif number % 2 and self._codes.get(part) in self._closers:
                opened.append(part)
            elif number % 2 and part.startswith("</") and opened:
                opened.pop()
        return holding

    def _nesting_of(self, codes: list[Code]) -> set[tuple[Code, Code]] | None:
        """The nesting that a translation must keep, or None if its pairs cross.

        A pair may move, but not around half of another pair, and a link not into a link.
        """
        closers = set(self._closers.values())
        opened = list[Code]()
        links = list[Code]()
        nesting = set[tuple[Code, Code]]()
        for code in codes:
            if code in self._closers:
                opened.append(code)
                if code.name == LINK:
                    nesting.update((outer, code) for outer in links[-1:])
                    links.append(code)
            elif code in closers:
                if not opened or self._closers[opened.pop()] is not code:
                    return None
                if code.name == LINK:
                    links.pop()
            elif code in self._halves:
                nesting.update((outer, code) for outer in opened[-1:])
        return None if opened else nesting
