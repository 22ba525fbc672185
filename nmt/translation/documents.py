"""Translating a document: its units become lines, and sound translations go back into it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import regex

from nmt.config.settings import Direction
from nmt.documents.access_keys import WithoutAccessKey
from nmt.documents.document import Document, Draft, Text, Unit, plain
from nmt.documents.quoting import JavaMessage, without_new_quotes
from nmt.documents.tagging import TaggedText
from nmt.documents.wrapping import Unwrapped
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.text_file import MAX_LINE_CHARACTERS, too_long
from nmt.text.icu import has_choices
from nmt.text.languages import is_same_language, words_of
from nmt.text.segments import cleaned
from nmt.translation.checks.flagged_lines import FlaggedLines
from nmt.translation.markup.validity import keeps_placeholders
from nmt.translation.memory import Memory
from nmt.translation.result import SEVERITIES, Flag, Translation, flagged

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
        self.document = document
        self.counts = Counter(kept=document.kept)
        self.flagged = flagged or FlaggedLines(keeps_all=True)
        self.flagged.noun = "segment"
        self.flagged.place = document.place
        self.lines: dict[str, int] = {}  # each one once, with its first place in the file
        self._units = [_Pending(unit, source_lang, memory) for unit in document.units]
        if not (document.units or document.kept):
            log.warning(f"{document.source} has no text to translate.")
        for pending in self._units:
            if len(pending.line) > MAX_LINE_CHARACTERS:
                raise too_long(f"{document.source}, {document.place_of(pending.unit.line)},")
            if not pending.match:
                self.lines.setdefault(pending.line, pending.unit.line)

    def finish(self, translations: Mapping[str, Translation]) -> bytes:
        document = self.document
        results = {pending.unit: pending.settle(translations) for pending in self._units}
        for unit, reason in document.wrong_sizes():
            results[unit] = flagged(results[unit], [Flag("length", reason)])
        for pending in self._units:
            unit = pending.unit
            notes = (" ".join(f"{flag}: {flag.reason}".split()) for flag in results[unit].flags)
            unit.notes = [_CONTROL.sub("", note) for note in notes]
            outcome = "reused" if unit.is_reused else "translated"
            self.counts["failed" if unit.translation is None else outcome] += 1
            place = document.place_of(unit.line)
            self.flagged.add(pending.tagged.line, results[unit], unit.line, place)
        for draft in document.drafts:
            place = document.place_of(draft.line)
            self.flagged.add(draft.source, _with_its_flags(draft), draft.line, place)
        self.counts["flagged"] = self.flagged.count
        return document.write()

    def summary(self) -> str:
        translated, reused, kept, failed, flagged = (f"{self.counts[name]:,}" for name in COUNTS)
        return (
            f"Segments: {translated} translated, {reused} reused from a memory, {kept} kept with "
            f"the translation that they had, {failed} failed. {flagged} flagged."
        )


def _with_its_flags(draft: Draft) -> Translation:
    """A flag stands until somebody approves the translation, however often a command is run."""
    notes = (note.partition(": ") for note in draft.notes)
    flags = [Flag(name, reason) for name, _, reason in notes if name in SEVERITIES]
    return Translation(draft.translation, 0.0, 0.0, 0, flags=flags)


class _Pending:
    """A unit on its way to the translator, which sees `line`, and back."""

    def __init__(self, unit: Unit, source_lang: str, memory: Memory | None) -> None:
        self.unit = unit
        self.tagged = TaggedText(unit.text)
        source = self.tagged.line
        is_java = unit.quoting == "java" and not has_choices(source)
        self._java = JavaMessage(source) if is_java else None
        self._unwrapped = Unwrapped((self._java or self.tagged).line, source_lang)
        self._label = WithoutAccessKey(self._unwrapped.line) if unit.is_message else None
        self.line = (self._label or self._unwrapped).line
        self._has_memory = bool(memory)
        match = memory.get(source, unit.context) if memory else None
        self.match = match if match and self._usable(match.text) else None

    def settle(self, translations: Mapping[str, Translation]) -> Translation:
        """Set the unit's translation, unless it is broken. Return it with all of its flags."""
        unit = self.unit
        result = self.match or translations[self.line]
        # No token was searched for if the memory has each of its sentences.
        is_copy = words_of(result.text) == words_of(cleaned(self.line))
        unit.is_reused = bool(self.match) or (self._has_memory and not (result.tokens or is_copy))
        if not self.match:
            result = replace(result, text=self._as_in_the_file(result.text))
        emptied = self.tagged.emptied(result.text)
        result = replace(result, text=self.tagged.with_links_filled(result.text))
        unit.translation = self._usable(result.text)
        if unit.translation is None:
            return flagged(result, [_BROKEN])
        flags = [Flag("missing", f"No word translates those in {tag}.") for tag in emptied]
        doubts = [unit.doubt, *(self._java.doubts if self._java and not self.match else [])]
        return flagged(result, flags + [Flag("unsure", doubt) for doubt in doubts if doubt])

    def _as_in_the_file(self, translation: str) -> str:
        text = self._label.restored(translation) if self._label else translation
        text = self._unwrapped.wrapped(text)
        if self._java:
            return self._java.restored(text)
        if self.unit.quoting == "unknown" and not has_choices(self.line):
            return without_new_quotes(self.line, text)
        return text

    def _usable(self, translation: str) -> Text | None:
        unit = self.unit
        source = self.tagged.line
        if translation == source:
            return unit.text
        if unit.is_message and not self._keeps_placeholders(translation):
            return None
        if not (text := self.tagged.restored(translation)) or not plain(text).strip():
            return None
        is_clean = {*_CONTROL.findall(translation)} <= {*_CONTROL.findall(source)}
        return text if is_clean and unit.accepts(text) else None

    def _keeps_placeholders(self, translation: str) -> bool:
        if not self._java:
            return keeps_placeholders(self.tagged.line, translation)
        message = JavaMessage(translation)
        return not message.has_lone_apostrophe and keeps_placeholders(self._java.line, message.line)
