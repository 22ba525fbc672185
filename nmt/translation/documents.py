"""Translating a document: its units become lines, and sound translations go back into it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import regex

from nmt.config.settings import Direction
from nmt.documents.access_keys import WithoutAccessKey
from nmt.documents.document import Document, Text, Unit, plain
from nmt.documents.tagging import TaggedText
from nmt.documents.wrapping import Unwrapped
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.text_file import MAX_LINE_CHARACTERS, too_long
from nmt.text.languages import is_same_language, words_of
from nmt.text.segments import cleaned
from nmt.translation.flagged_lines import FlaggedLines
from nmt.translation.markup.validity import keeps_placeholders
from nmt.translation.memory import Memory
from nmt.translation.result import Flag, Translation, flagged

COUNTS = "translated", "reused", "kept", "failed", "flagged"

_CONTROL = regex.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]")
_BROKEN = Flag(
    "missing", "It is not translated, since this would break its placeholders or markup."
)


def check_languages(document: Document, direction: Direction, overrule: str) -> None:
    """`overrule` is the option that skips this check."""
    for side, code in document.languages:
        if not is_same_language(code, direction[side == "target"]):
            raise UserError(
                f"{document.source} declares the {side} language {code}, but the model translates "
                f"{' to '.join(direction)}. To translate it anyway, give {overrule}."
            )


class DocumentJob:
    """Translate `lines` in any way, and give the results to `finish`."""

    def __init__(
        self,
        document: Document,
        source_lang: str,
        memory: Memory | None = None,
        flagged: FlaggedLines | None = None,
    ) -> None:
        self.document, self.counts = document, Counter(kept=document.kept)
        self.flagged = flagged or FlaggedLines(keeps_all=True)
        self.flagged.noun, self.flagged.place = "segment", document.place
        self.lines: dict[str, int] = {}  # each one once, with its first place in the file
        self._units = [_Pending(unit, source_lang, memory) for unit in document.units]
        if not (document.units or document.kept):
            log.warning(f"{document.source} has no text to translate.")
        for each in self._units:
            if len(each.line) > MAX_LINE_CHARACTERS:
                raise too_long(f"{document.source}, {document.place} {each.unit.line:,},")
            if not each.match:
                self.lines.setdefault(each.line, each.unit.line)

    def finish(self, found: Mapping[str, Translation]) -> bytes:
        for each in self._units:
            unit, result = each.unit, each.settle(found)
            unit.notes = [" ".join(f"{flag}: {flag.reason}".split()) for flag in result.flags]
            unit.notes = [_CONTROL.sub("", note) for note in unit.notes]
            outcome = "reused" if unit.is_reused else "translated"
            self.counts["failed" if unit.translation is None else outcome] += 1
            self.flagged.add(each.tagged.line, result, unit.line)
        self.counts["flagged"] = self.flagged.count
        return self.document.write()

    def summary(self) -> str:
        translated, reused, kept, failed, flagged = (f"{self.counts[name]:,}" for name in COUNTS)
        return (
            f"Segments: {translated} translated, {reused} reused from a memory, {kept} kept with "
            f"the translation that they had, {failed} failed. {flagged} flagged."
        )


class _Pending:
    def __init__(self, unit: Unit, source_lang: str, memory: Memory | None) -> None:
        self.unit, self.tagged = unit, TaggedText(unit.text)
        self._unwrapped = Unwrapped(self.tagged.line, source_lang)
        self._label = WithoutAccessKey(self._unwrapped.line) if unit.is_message else None
        self.line = (self._label or self._unwrapped).line
        self._has_memory, match = bool(memory), memory.get(self.tagged.line) if memory else None
        self.match = match if match and self._usable(match.text) else None

    def settle(self, found: Mapping[str, Translation]) -> Translation:
        """Set the unit's translation, unless it is broken. Return it with all of its flags."""
        unit, result = self.unit, self.match or found[self.line]
        # No token was searched for if the memory has each of its sentences.
        is_copy = words_of(result.text) == words_of(cleaned(self.line))
        unit.is_reused = bool(self.match) or (self._has_memory and not (result.tokens or is_copy))
        if not self.match:
            text = self._label.restored(result.text) if self._label else result.text
            result = replace(result, text=self._unwrapped.wrapped(text))
        emptied = self.tagged.emptied(result.text)
        result = replace(result, text=self.tagged.with_links_filled(result.text))
        unit.translation = self._usable(result.text)
        if unit.translation is None:
            return flagged(result, [_BROKEN])
        flags = [Flag("missing", f"No word translates those in {tag}.") for tag in emptied]
        return flagged(result, flags + [Flag("unsure", unit.doubt)] * bool(unit.doubt))

    def _usable(self, translation: str) -> Text | None:
        unit, source = self.unit, self.tagged.line
        if translation == source:
            return unit.text
        if unit.is_message and not keeps_placeholders(source, translation):
            return None
        if not (text := self.tagged.restored(translation)) or not plain(text).strip():
            return None
        is_clean = {*_CONTROL.findall(translation)} <= {*_CONTROL.findall(source)}
        return text if is_clean and unit.accepts(text) else None
