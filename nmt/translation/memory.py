"""A translation memory. Its exact matches are used in place of the model's translations."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from nmt.corpus.pair_files import read_with_warnings
from nmt.corpus.pairs import AnnotatedPair, Languages, Pair
from nmt.corpus.readers.headings import UnclearTable
from nmt.corpus.readers.variants import AmbiguousLanguage
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.text.segments import cleaned
from nmt.translation.markup.validity import keeps_placeholders
from nmt.translation.result import Flag, Translation

_SHOWN_OTHERS = 3


class _Match(NamedTuple):
    target: str
    context: str | None = None
    date: str = ""


class Memory:
    def __init__(self, files: Mapping[str, Iterable[Pair]] | None = None) -> None:
        """Each file's pairs, by its name. Of the files that have a text, the first counts."""
        self._files = {name: _indexed(pairs) for name, pairs in (files or {}).items()}
        self._unused = dict.fromkeys(self._files)

    def __bool__(self) -> bool:
        return any(self._files.values())

    @classmethod
    def read(cls, files: Iterable[TextFile], source_lang: str, target_lang: str) -> Self:
        languages = Languages(source_lang, target_lang)
        return cls({str(file): _pairs(file, languages) for file in files})

    def get(self, text: str, context: str | None = None) -> Translation | None:
        """The best translation with valid placeholders. Only the spaces may differ from `text`.

        The same context comes first, then the latest date, then the file's order.
        """
        by_file = self._matches(text)
        if not by_file:
            return None
        fitting = (_in_context(matches, context) for matches in by_file)
        matches = next(filter(None, fitting), by_file[0])
        matches.sort(key=lambda match: match.date, reverse=True)
        best, *others = dict.fromkeys(match.target for match in matches)
        flags = []
        if others:
            shown = ", ".join(f"“{other}”" for other in others[:_SHOWN_OTHERS])
            flags.append(Flag("unsure", f"The memory also has {shown}."))
        elif context and not _in_context(matches, context):
            reason = f"The memory has this text only in another context, “{matches[0].context}”."
            flags.append(Flag("unsure", reason))
        before, _, after = text.partition(text.strip())
        return Translation(before + best + after, 0.0, 0.0, 0, flags=flags)

    def _matches(self, text: str) -> list[list[_Match]]:
        """The usable matches of each file that has some."""
        key = _key(text)
        by_file = []
        for name, index in self._files.items():
            if not (matches := index.get(key)):
                continue
            self._unused.pop(name, None)
            if "\n" not in text.strip():
                matches = [match._replace(target=_on_one_line(match.target)) for match in matches]
            targets = {match.target for match in matches}
            valid = {target for target in targets if keeps_placeholders(text, target)}
            if valid:
                by_file.append([match for match in matches if match.target in valid])
        return by_file

    def warn_if_unused(self, source_lang: str) -> None:
        """In a table without a header, this is the only sign of swapped columns."""
        for name in self._unused:
            log.warning(
                f"No text of the memory {name} occurs in the input. If it is a table without a "
                f"header, its first column should be {source_lang}."
            )


def _key(text: str) -> str:
    return " ".join(cleaned(text).split())


def _on_one_line(text: str) -> str:
    return " ".join(filter(None, map(str.strip, text.splitlines())))


def _in_context(matches: list[_Match], context: str | None) -> list[_Match]:
    """Those with this context, or else those with none. A text without one may take any."""
    same = [match for match in matches if match.context == (context or None)]
    return same or [match for match in matches if not (context and match.context)]


def _indexed(pairs: Iterable[Pair]) -> dict[str, list[_Match]]:
    index: dict[str, list[_Match]] = {}
    for pair in pairs:
        matches = index.setdefault(_key(pair[0]), [])
        if not isinstance(pair, AnnotatedPair):
            matches.append(_Match(pair[1].strip()))
            continue
        for date, target in pair.versions or [("", pair[1])]:
            matches.append(_Match(target.strip(), pair.context or None, date))
    return index


def _pairs(file: TextFile, languages: Languages) -> list[Pair]:
    from nmt.corpus.finding import bilingual_corpus

    try:
        rows = read_with_warnings(file, bilingual_corpus(file, languages).pairs)
    except AmbiguousLanguage as error:
        raise UserError(f"{error.cause} Name only the files of the one that you want.") from None
    except UnclearTable as error:
        raise UserError(
            f"{error.cause} A memory for this model needs {' and '.join(languages.both)}."
        ) from None
    pairs = [row for row in rows if all(map(str.strip, row))]
    if not pairs:
        raise UserError(f"the memory {file} holds no translations.")
    lone_sides = ("".join(row).strip() for row in rows if not all(map(str.strip, row)))
    if half_empty := list(filter(None, lone_sides)):
        log.warning(
            f"The memory {file} has rows with an empty side, which are skipped: "
            f"{len(half_empty):,}, such as {half_empty[0]}"
        )
    return pairs
