"""Splitting a line into the sentences that a model translates, and joining the translations."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import regex
import sentencex

from nmt.text.languages import (
    base_language,
    capitalises_nouns,
    is_written_without_spaces,
    month_names,
    writes_ordinals_with_a_stop,
)
from nmt.text.segments import Segment
from nmt.text.spans import Span, paired_tags
from nmt.text.tokenizer import Tokenizer

Gap = str | None  # what stands before a sentence. With None, the target language decides.
Part = tuple[Gap, Segment]

# HTML's block elements. No sentence runs across one of their tags.
_BLOCK = regex.compile(
    "address|article|aside|blockquote|body|br|button|caption|dd|details|div|dl|dt|fieldset|"
    "figcaption|figure|footer|form|h[1-6]|head|header|hr|html|legend|li|main|nav|ol|option|p|pre|"
    "script|section|style|summary|table|tbody|td|tfoot|th|thead|title|tr|ul"
)
_CELL = regex.compile(r"[^\t\n]+")
_LEADING_MARKS = regex.compile(r"\s*+(?:(?:#{1,6}|[-–—*+•>]|\d{1,3}[.)]|\[[ xX]\])\s++)*+")
_QUOTES = "\"„“”«»‚‘’‹›'"
_OPENING = "([（「『"
_CLOSING = ")]）」』"
_BRACKET_OR_QUOTE = regex.compile(f"[{regex.escape(_QUOTES + _OPENING + _CLOSING)}]")
_OPENING_QUOTATION = regex.compile(r'(?P<mark>["„“«»])\p{L}[^"„“”«»]*+(?P<mark>["“”«»](?!\w))?')
# A stop with the marks that close it. After an ASCII stop, a sentence starts only after a space.
_STOP = regex.compile(
    rf"(?:(?P<ascii>[.!?;:…]++)(?P<closing>[{_QUOTES}\p{{Pe}}]*+)(?:\s[»›](?=\s))?(?=\s)"
    rf"|(?![.!?])[\p{{STerm}}។៕]++(?P<closing>[”’\p{{Pe}}]*+))\s*+(?=.)"
)
_ORDINAL = regex.compile(r"(?:(?P<noun>\p{Lu}\p{Ll}++) )?(?<![\d.,])\d{1,3}\.$|\b[IVX]{1,5}\.$")
# A sentence may go on after a quotation: „Halt!“, rief er.
_GOES_ON = regex.compile(r"(?:[-–—] )?\p{Ll}|[\p{Hiragana},，、;]|이?라고|하고")
# The abbreviations that sentencex misses, as far as their form shows them
_ABBREVIATION = regex.compile(
    r"(?<=(?<![\w.'’-]|\d )[B-DF-HJ-NP-TV-XZ][b-df-hj-km-np-qs-tvxz]{1,2}\.) \p{Lu}"  # Ms. Lee
    r"|(?<=(?:\(\p{L}{1,4}|(?<!\w)[Vv]ol)\.) \d"  # (est. 1951)
    r"|(?<=\d ?[ap]\.m\.) (?:\p{Lu}\p{Lu}?T\b|Eastern|Central|Pacific"  # 7 p.m. ET
    r"|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)"
)
_AFTER_COLON = regex.compile(r"(?<=[:：]\s?)")
_NEXT_WORD = regex.compile(r"\p{L}*+")
_LONGEST_OPENING_WORD = 5  # articles and pronouns are short; "Internationalen" is in a name
_LABEL = regex.compile(r"\0*+(?:\p{L}++ )?\p{L}++\0*+:\0*+ [ \0]*+(?=\p{Lu}\p{L}*+ \p{L})")
_CONTEXT = 30  # characters around a stop that tell an abbreviation


@dataclass(frozen=True)
class Splitter:
    """Cuts a line into parts. Joined with their gaps, the parts are the line again."""

    language: str
    by_sentence: bool = True
    keeps_marks: bool = True  # those of a heading or a list item go into the gap
    find_terms: Callable[[str], Iterable[slice]] = lambda _: ()
    is_usually_lower_case: Callable[[str], bool] = lambda _: False

    def split(self, line: Segment) -> Iterator[Part]:
        """No span, link or glossary term is split. Space at the end is an empty part's gap."""
        end = 0
        for block in self._blocks(line):
            start = block.offset - line.offset
            sentences = self._sentences(block) if self.by_sentence else [block]
            yield line.text[end:start], sentences[0]
            yield from ((None, sentence) for sentence in sentences[1:])
            end = start + len(block.text)
        if 0 < end < len(line.text):
            yield line.text[end:], line.part(0, 0)

    def _blocks(self, line: Segment) -> Iterator[Segment]:
        """The texts between tabs, line breaks and block tags, and each of those tags."""
        if not line.spans and line.text[:1].isalpha() and line.text.isprintable():
            yield line.part(0, len(line.text))  # it has no tag, no leading mark and no tab
            return
        blanked = line.blanked()
        is_ordinal = writes_ordinals_with_a_stop(self.language)
        for cell_match in _CELL.finditer(blanked):
            marks = _LEADING_MARKS.match(blanked, *cell_match.span()) if self.keeps_marks else None
            start = marks.end() if marks and marks.end() < cell_match.end() else cell_match.start()
            if (
                marks
                and marks[0].endswith(". ")
                and is_ordinal
                and self._starts_with_month(blanked, start)
            ):
                start = cell_match.start()  # "3. Mai" is no item of a list
            cell = line.part(start, cell_match.end())
            tags = (span for span in cell.spans if self.by_sentence and _BLOCK.fullmatch(span.name))
            edges = pairwise([0, *(edge for tag in tags for edge in tag[:2]), len(cell.text)])
            yield from (block for edge in edges if (block := cell.part(*edge)).text)

    def _sentences(self, block: Segment) -> list[Segment]:
        spans = block.spans
        text = block.blanked("X", " ")
        # A model of whole sentences would keep only one half of "Note: It rains."
        label = _LABEL.match(block.blanked("X")) if self.keeps_marks else None
        if not (starts := [*([label.end()] if label else []), *self.sentence_starts(text)[1:]]):
            return [block]
        links = (pair for pair in paired_tags(spans).items() if not spans[pair[0]].name)
        unsplit = [*self.find_terms(block.text)]
        unsplit += (slice(spans[first].end, spans[last].end) for first, last in links)
        inside = {place for part in unsplit for place in range(part.start + 1, part.stop)}
        opening = {span.end: span.start for span in spans if span.kind == "open"}
        edges = [0]
        for start in (start for start in starts if start not in inside):
            while start in opening:  # an opening tag goes with the sentence after it
                start = opening[start]
            edges.append(start)
        block = block.protecting(marks := list(_marks_around(text, edges)))
        after_colon = (m.start for m in marks if _AFTER_COLON.match(text, m.start))
        edges = sorted({*edges, *after_colon})  # the words that introduce a speech stand alone
        return [block.part(*edge) for edge in pairwise([*edges, len(text)])]

    def sentence_starts(self, text: str) -> list[int]:
        """Where each sentence starts, also inside quotes and brackets."""
        stops = _STOP.finditer(text.rstrip())
        return [0, *(stop.end() for stop in stops if self._ends_sentence(text, stop))]

    def _ends_sentence(self, text: str, stop: regex.Match[str]) -> bool:
        if _GOES_ON.match(text, stop.end()) and (stop["closing"] or _is_aside(text, stop)):
            return False
        if not stop["ascii"]:
            return True
        if _ABBREVIATION.match(text, stop.end("ascii")):
            return False
        before = text[max(0, stop.start() - _CONTEXT) : stop.end("ascii")]
        after = _BRACKET_OR_QUOTE.sub("", text[stop.end() : stop.end() + _CONTEXT])
        if writes_ordinals_with_a_stop(self.language) and (number := _ORDINAL.search(before)):
            return self._ends_after_number(number["noun"], after)
        # sentencex knows each language's abbreviations. Given the whole line, it would take
        # quadratic time, and never split a quotation.
        before = _BRACKET_OR_QUOTE.sub("", before).lstrip()
        sentences = sentencex.segment(base_language(self.language), f"{before} {after}")
        ends = accumulate(len("".join(sentence.split())) for sentence in sentences[:-1])
        return len("".join(before.split())) in ends

    def _ends_after_number(self, noun: str | None, after: str) -> bool:
        """It does in "Nummer 47. Kinder" and "ist 80. Eine", but not in "seinen 80. Geburtstag"."""
        word = _NEXT_WORD.findall(after)[0]
        if not word[:1].isupper() or self._starts_with_month(word, 0):
            return False
        if noun and len(noun) > 3 and not self.is_usually_lower_case(noun):
            return True
        is_short = len(word) <= _LONGEST_OPENING_WORD or not capitalises_nouns(self.language)
        return is_short and self.is_usually_lower_case(word)

    def _starts_with_month(self, text: str, start: int) -> bool:
        word = _NEXT_WORD.match(text, start)
        return bool(word and word[0].casefold() in month_names(self.language))


def _is_aside(text: str, stop: regex.Match[str]) -> bool:
    """Whether ? or ! ends only a part of a sentence, as in: Why? she asked."""
    starts_in_lower_case = text[:1].islower()  # then the next sentence does too
    return stop[0][0] in "?!" and not starts_in_lower_case


def opening_quotes(sentence: Segment) -> list[Span]:
    """The quotation mark that stands before a sentence's first word, and the one that closes it."""
    quoted = _OPENING_QUOTATION.match(sentence.blanked("X"))
    places = quoted.starts("mark") if quoted else []
    return [Span(place, place + 1, sentence.text[place], "mark") for place in places]


def _marks_around(text: str, starts: Sequence[int]) -> Iterator[Span]:
    """The quotes and brackets that enclose several sentences. A model would drop a lone one."""
    opened: list[regex.Match[str]] = []
    for mark in _BRACKET_OR_QUOTE.finditer(text):
        before = text[mark.start() - 1 : mark.start()]
        after = text[mark.end() : mark.end() + 1]
        is_apostrophe = mark[0] in "'’" and before.isalpha() and after.isalpha()
        closes_quote = opened and opened[-1][0] in _QUOTES and mark[0] in _QUOTES
        if is_apostrophe:
            continue
        if mark[0] in _CLOSING or (closes_quote and not (before.isspace() and after.isalnum())):
            first = opened.pop() if opened else mark
            if bisect_right(starts, first.start()) < bisect_right(starts, mark.start()):
                yield from (Span(*match.span(), match[0], "mark") for match in (first, mark))
        elif not (mark[0] in "'’" and before.isalpha()):
            opened.append(mark)


def cut_between_words(ids: list[int], limit: int, tokenizer: Tokenizer) -> Iterator[list[int]]:
    """Yield parts of at most `limit` tokens. Text without spaces is cut between characters."""
    start = 0
    while len(ids) - start > limit:
        places = range(start + limit, start, -1)
        between_words = (place for place in places if tokenizer.starts_word(ids[place]))
        between_characters = (place for place in places if tokenizer.starts_character(ids[place]))
        end = next(between_words, None) or next(between_characters, start + limit)
        yield ids[start:end]
        start = end
    if start < len(ids):
        yield ids[start:]


def join_sentences(sentences: Sequence[str], language: str, gaps: Sequence[Gap] = ()) -> str:
    usual = "" if is_written_without_spaces(language) else " "
    parts = zip(gaps or ["", *[None] * len(sentences)], sentences, strict=False)
    return "".join((usual if gap is None else gap) + text for gap, text in parts)
