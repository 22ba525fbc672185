"""The PO or XLIFF file that a translation is about to replace. Its translations are kept."""

from pathlib import Path

from nmt.documents import FORMATS, open_document
from nmt.documents.document import Document, Merge
from nmt.documents.source import MAX_BYTES, Source
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.outputs import is_descriptor, is_same_file
from nmt.system.text_file import TextFile


class EarlierOutput:
    def __init__(self, name: str) -> None:
        self._file = TextFile(name)
        self._taken_over: bytes | None = None  # its content, if the new output will have all of it

    def is_expendable(self, path: Path) -> bool:
        """Not if somebody has saved the file while the model was translating."""
        return self._taken_over is not None and self._taken_over == self._file.head(MAX_BYTES + 1)

    def document(self, source: Source, format: str, target_lang: str) -> Document:
        """Open the source, with this file's translations in it if its format can hold them."""
        name = str(self._file)
        path = Path(name)
        exists = not is_descriptor(name) and path.is_file() and path.stat().st_size > 0
        if not (exists and FORMATS[format].is_bilingual):
            return open_document(source, format, target_lang)
        if is_same_file(source.file.path, path):
            self._taken_over = source.content
            return open_document(source, format, target_lang)
        try:
            earlier = Source.read(self._file)
            document = open_document(source, format, target_lang, earlier)
        except UserError as error:
            document = open_document(source, format, target_lang)  # unless the source is at fault
            log.warning(f"No translation of {name} is reused, because {error}")
            return document
        assert document.merge
        self._report(document.merge, source)
        self._taken_over = earlier.content if document.merge.is_whole else None
        return document

    def _report(self, merge: Merge, source: Source) -> None:
        name = self._file
        if merge.kept:
            log.info(
                f"Keeping {merge.kept:,} of the translations in {name}. To have one translated "
                "anew, empty it."
            )
        if merge.differing:
            log.warning(f"For {merge.differing:,} of them, {source} has another translation.")
        if merge.outdated:
            place = "as obsolete entries" if merge.is_whole else "in its backup"
            log.warning(
                f"For {merge.outdated:,} of the translations in {name}, the source has changed or "
                f"gone. They are kept {place}."
            )
