"""Plain text, with a unit on each line. The command streams such files instead."""

from functools import partial

from nmt.documents.document import Document, Unit, plain
from nmt.documents.edits import EditedText
from nmt.documents.source import Source


class Lines(Document):
    def __init__(self, source: Source, target_lang: str) -> None:
        super().__init__(source, target_lang)
        self._file = file = EditedText(source.text())
        for number, line in enumerate(file.text.split("\n")):
            start = file.line_starts[number]
            unit = self.add([line], number + 1, accepts=lambda text: "\n" not in plain(text))
            file.replace(start, start + len(line), partial(_written, unit))

    def write(self) -> bytes:
        return self._file.write()


def _written(unit: Unit) -> str | None:
    return plain(unit.changed) if unit.changed else None
