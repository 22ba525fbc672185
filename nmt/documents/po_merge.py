"""Taking over the translations of an earlier PO file, as msgmerge does.

The source decides which entries there are, with their references and format flags. The earlier file
gives the header, and each entry's translation, state and translator's comments.
"""

from contextlib import suppress

import regex

from nmt.documents.document import Merge
from nmt.documents.po_catalogue import NOTE, Catalogue, Entry, is_translator_comment
from nmt.system.errors import UserError
from nmt.text.languages import is_same_language

_OBSOLETE = regex.compile(r'(?m)^#~ *+(?=msg|")|(?<=^#)~(?=\|)')
_SOURCE_FIELDS = "POT-Creation-Date", "Report-Msgid-Bugs-To", "X-Source-Language"


def merged(catalogue: Catalogue, earlier: Catalogue, target_lang: str) -> tuple[Catalogue, Merge]:
    """It raises a UserError if the earlier file is no translation of this one."""
    _check_language(catalogue, earlier, target_lang)
    live_keys = {entry.key for entry in earlier.with_credits}
    left = _with_obsolete(earlier).with_credits
    by_key = {entry.key: entry for entry in reversed(left)}
    carried = set[int]()
    kept = differing = 0
    is_whole = True
    for entry in catalogue.with_credits:
        if (old := by_key.get(entry.key)) is None or old.sources != entry.sources:
            continue
        carried.add(old.line)
        differs = any(entry.forms) and any(old.forms) and entry.forms != old.forms
        is_superseded = old.key not in live_keys or (old.is_fuzzy and not entry.is_fuzzy)
        is_kept = any(old.forms) and not (differs and is_superseded)
        catalogue.replace(entry.start, entry.found.end(), _updated(entry, old, is_kept))
        kept += is_kept
        differing += is_kept and differs
        is_whole &= is_kept or not differs
    if left and not carried:
        raise UserError(f"{earlier.source} has none of the entries of {catalogue.source}.")
    left = [entry for entry in left if entry.line not in carried and _holds_work(entry)]
    is_whole &= _add_as_obsolete(catalogue, left)
    _take_header(catalogue, earlier)
    result = catalogue.edited()
    is_whole &= _comments(earlier) <= _comments(result)
    outdated = sum(entry.key in live_keys and any(entry.forms) for entry in left)
    return result, Merge(kept, differing, outdated, is_whole)


def _check_language(catalogue: Catalogue, earlier: Catalogue, target_lang: str) -> None:
    wanted = dict(catalogue.languages).get("target", target_lang)
    declared = dict(earlier.languages).get("target", wanted)
    if not is_same_language(declared, wanted):
        raise UserError(f"{earlier.source} is a translation into {declared}, not {wanted}.")


def _with_obsolete(catalogue: Catalogue) -> Catalogue:
    """Read its obsolete entries like the others. If one is malformed, they stay comments."""
    with suppress(UserError):
        return Catalogue(catalogue.source, _OBSOLETE.sub("", catalogue.file.text))
    return catalogue


def _updated(entry: Entry, old: Entry, is_kept: bool) -> str:
    """The source's entry with the old one's comments, and perhaps its translation."""
    comments = old.translator_comments
    if not is_kept:
        comments = [text for text in comments if not text.startswith(NOTE)]
    comments += [text for text in entry.translator_comments if text not in comments]
    translated = old if is_kept else entry
    if (
        _of_the_program(old) == _of_the_program(entry)
        and comments == translated.translator_comments
    ):
        return _text(translated, translated.start)
    flags = ["fuzzy"] * translated.is_fuzzy + [flag for flag in entry.flags if flag != "fuzzy"]
    lines = [*comments, *entry.comments_with(".:"), *_flag_lines(flags)]
    lines += translated.comments_with("|")
    keywords = entry.found.string[entry.found.start("keywords") : entry.start_of_forms]
    return "\n".join([*lines, keywords + _text(translated, translated.start_of_forms)])


def _of_the_program(entry: Entry) -> tuple[list[str], set[str]]:
    return entry.comments_with(".:"), {*entry.flags} - {"fuzzy"}


def _text(entry: Entry, start: int) -> str:
    return entry.found.string[start : entry.found.end()]


def _flag_lines(flags: list[str]) -> list[str]:
    return [f"#, {', '.join(flags)}"] if flags else []


def _written_comments(entry: Entry) -> list[str]:
    return [text for text in entry.translator_comments if not text.startswith(NOTE)]


def _holds_work(entry: Entry) -> bool:
    return any(entry.forms) or bool(_written_comments(entry))


def _add_as_obsolete(catalogue: Catalogue, entries: list[Entry]) -> bool:
    """Return whether all have found a place. gettext allows no key twice, even as obsolete."""
    forms = {entry.key: entry.forms for entry in _with_obsolete(catalogue).with_credits}
    blocks = []
    for entry in entries:
        if entry.key not in forms:
            forms[entry.key] = entry.forms
            lines = [*_written_comments(entry), *_flag_lines(entry.flags)]
            lines += [f"#~{text[1:]}" for text in entry.comments_with("|")]
            body = _text(entry, entry.found.start("keywords"))
            lines += [f"#~ {line.strip()}" for line in body.split("\n") if line.strip()]
            blocks.append("\n\n" + "\n".join(lines))
    end = len(catalogue.file.text.rstrip())
    catalogue.replace(end, end, "".join(blocks))
    return all(forms[entry.key] == entry.forms for entry in entries)


def _take_header(catalogue: Catalogue, earlier: Catalogue) -> None:
    if not earlier.header:
        return
    lacking = [name for name in ("Language", "Plural-Forms") if not earlier.field(name)]
    fields = {name: catalogue.field(name) for name in (*_SOURCE_FIELDS, *lacking)}
    earlier.set_fields(
        {name: value for name, value in fields.items() if value not in ("", earlier.field(name))}
    )
    header = earlier.file.part(earlier.header.start, earlier.header.found.end())
    if catalogue.header:
        catalogue.replace(catalogue.header.start, catalogue.header.found.end(), header)
    else:
        catalogue.file.prepend(f"{header}\n\n")


def _comments(catalogue: Catalogue) -> set[str]:
    """What a person may have written outside of the strings, wherever it stands."""
    lines = (line.strip() for line in _with_obsolete(catalogue).file.text.split("\n"))
    comments = (line for line in lines if is_translator_comment(line) or line.startswith("#~"))
    return {line for line in comments if not line.startswith(NOTE)}
