"""Taking over the translations of an earlier XLIFF file, with their states and notes."""

import copy
from collections import defaultdict, deque
from collections.abc import Hashable

from nmt.documents.document import Merge
from nmt.documents.xliff_file import AUTHOR, Segment, XliffFile, context_of
from nmt.documents.xml_tree import Element, child, children, insert_after, insert_before, name_of
from nmt.system.errors import UserError
from nmt.text.languages import is_same_language

_STATES = "state", "subState", "approved", "phase-name", "{MQXliff}status"
# The source file decides about these, and their attributes are nobody's translation.
_STRUCTURE = {"xliff", "file", "tool", "group", "unit", "trans-unit", "source", "notes"}
_STRUCTURE |= {"context-group", "context"}


def merge(xliff: XliffFile, earlier: XliffFile, target_lang: str) -> Merge:
    """Change `xliff`. It raises a UserError if the earlier file is no translation of this one."""
    _check_kind(xliff, earlier, target_lang)
    old_units = _matches(xliff, earlier)
    kept = differing = 0
    for unit, old_unit in old_units.items():
        old_segments = [segment for segment in earlier.segments(old_unit) if segment.is_translated]
        segments = [segment for segment in xliff.segments(unit) if segment.is_translated]
        is_any_kept = False
        for holder, old in zip(xliff.holders(unit), earlier.holders(old_unit), strict=True):
            theirs = [segment for segment in old_segments if segment.holder is old]
            ours = [segment for segment in segments if segment.holder is holder]
            differs = bool(ours) and _targets(ours) != _targets(theirs)
            if theirs and not (differs and _are_drafts(theirs) and not _are_drafts(ours)):
                _take_target(holder, old)
                is_any_kept = True
                kept += len(theirs)
                differing += differs
        _take_notes(xliff, unit, old_unit, is_any_kept)
    matched = set(old_units.values())
    outdated = sum(
        segment.is_translated and segment.unit not in matched
        for segment in earlier.segments(earlier.root)
    )
    is_whole = not outdated and _written(earlier) <= _written(xliff)
    return Merge(kept, differing, outdated, is_whole)


def _check_kind(xliff: XliffFile, earlier: XliffFile, target_lang: str) -> None:
    name = earlier.source
    if xliff.is_version_2 != earlier.is_version_2:
        raise UserError(f"{name} has another version of XLIFF.")
    wanted = {dict(xliff.languages(file)).get("target", target_lang) for file in xliff.files}
    for file in earlier.files:
        declared = dict(earlier.languages(file)).get("target")
        if declared and not any(is_same_language(declared, code) for code in wanted):
            raise UserError(f"{name} is a translation into {declared}, not {target_lang}.")


def _matches(xliff: XliffFile, earlier: XliffFile) -> dict[Element, Element]:
    """Each unit's earlier one. Tools number units anew, so an id counts only where it fits."""
    keys = _keys(xliff)
    old_keys = _keys(earlier)
    matches = dict[Element, Element]()
    for length in (4, 3, 2):
        waiting = defaultdict[Hashable, deque[Element]](deque)
        for old_unit, key in old_keys.items():
            waiting[key[:length]].append(old_unit)
        for unit, key in keys.items():
            if unit not in matches and waiting[key[:length]]:
                matches[unit] = waiting[key[:length]].popleft()
                del old_keys[matches[unit]]
    return matches


def _keys(xliff: XliffFile) -> dict[Element, tuple[Hashable, ...]]:
    return {
        unit: (
            tuple(_content(child(holder, "source")) for holder in xliff.holders(unit)),
            context_of(unit),
            file.get("original") or file.get("id"),
            unit.get("id"),
        )
        for file in xliff.files
        for unit in xliff.units(file)
    }


def _content(element: Element | None) -> Hashable:
    if element is None:
        return None
    inside = ((part.tag, frozenset(part.items()), _content(part), part.tail) for part in element)
    return element.text, *inside


def _targets(segments: list[Segment]) -> list[Hashable]:
    return [_content(segment.target) for segment in segments]


def _are_drafts(segments: list[Segment]) -> bool:
    return all(segment.is_draft for segment in segments)


def _take_target(holder: Element, old: Element) -> None:
    for name in ("seg-source", "target", "seg-defs"):  # the last has Trados's states
        if (old_part := child(old, name)) is None:
            continue
        if (part := child(holder, name)) is None:
            last = children(holder, "source", "seg-source", *["target"] * (name == "seg-defs"))[-1]
            insert_after(last, copy.deepcopy(old_part))
        elif name == "target" or _content(part) != _content(old_part):
            _replace(part, old_part)
    for name in _STATES:
        if name in old.attrib:
            holder.set(name, old.get(name))
        else:
            holder.attrib.pop(name, None)


def _take_notes(xliff: XliffFile, unit: Element, old_unit: Element, has_targets: bool) -> None:
    """Our own notes, and the data of inline codes, belong to the earlier targets."""
    known = set(map(_as_written, unit.iter("{*}note", "{*}alt-trans")))
    for note in xliff.notes(old_unit):
        is_stale = note.get(xliff.author_attribute) == AUTHOR and not has_targets
        if _as_written(note) not in known and not is_stale:
            xliff.add_note(unit, copy.deepcopy(note))
    for alternative in children(old_unit, "alt-trans"):
        if _as_written(alternative) not in known:
            insert_after(
                children(unit, "source", "seg-source", "target")[-1], copy.deepcopy(alternative)
            )
    if has_targets and (old_data := child(old_unit, "originalData")) is not None:
        if (data := child(unit, "originalData")) is None:
            insert_before(xliff.holders(unit)[0], copy.deepcopy(old_data))
        else:
            ids = {part.get("id") for part in data}
            data.extend(copy.deepcopy(part) for part in old_data if part.get("id") not in ids)


def _replace(element: Element, old: Element) -> None:
    new = copy.deepcopy(old)
    new.tail = element.tail
    element.getparent().replace(element, new)


def _as_written(element: Element) -> Hashable:
    return element.tag, frozenset(element.items()), _content(element)


def _written(xliff: XliffFile) -> set[Hashable]:
    """Everything that a person, or their editor, may have put into the file."""
    written = set[Hashable]()
    for element in xliff.root.iter():
        name = name_of(element)
        if name == "target":
            written.add(_as_written(element))
        elif name not in _STRUCTURE and element.get(xliff.author_attribute) != AUTHOR:
            written.add((element.tag, frozenset(element.items()), (element.text or "").strip()))
    return written
