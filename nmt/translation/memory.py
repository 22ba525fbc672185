"""A translation memory. Its exact matches are used in place of the model's translations."""

from collections.abc import Iterable, Sequence
from typing import Self

from nmt.data.pairs import Doubt, Languages, Pair
from nmt.data.readers.headings import UnclearTable
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.text.segments import Segment, cleaned
from nmt.translation.markup.validity import keeps_placeholders
from nmt.translation.result import Flag, NBest, Translate, Translation


class Memory:
    def __init__(self, files: Iterable[Iterable[Pair]] = ()) -> None:
        """Of the files that have a text, the first counts."""
        self._has_matched = False
        self._targets: dict[str, dict[str, None]] = {}
        for pairs in files:
            own: dict[str, dict[str, None]] = {}
            for source, target in pairs:
                own.setdefault(_key(source), {})[target.strip()] = None
            self._targets = own | self._targets

    def __bool__(self) -> bool:
        return bool(self._targets)

    @classmethod
    def read(cls, files: Iterable[TextFile], source_lang: str, target_lang: str) -> Self:
        return cls(_pairs(file, Languages(source_lang, target_lang)) for file in files)

    def get(self, text: str, context: str | None = None) -> Translation | None:
        """The first translation with valid placeholders. Only the spaces may differ from `text`."""
        targets = self._targets.get(_key(text), {})
        self._has_matched |= bool(targets)
        if "\n" not in text.strip():
            targets = {
                " ".join(filter(None, map(str.strip, e.splitlines()))): None for e in targets
            }
        if not (valid := [each for each in targets if keeps_placeholders(text, each)]):
            return None
        others = ", ".join(f"“{each}”" for each in valid[1:4])
        flags = [Flag("unsure", f"The memory also has {others}.")] if others else []
        before, _, after = text.partition(text.strip())
        return Translation(before + valid[0] + after, 0.0, 0.0, 0, flags=flags)

    def warn_if_unused(self, source_lang: str) -> None:
        """In a table without a header, this is the only sign of swapped columns."""
        if self and not self._has_matched:
            log.warning(
                "No text of the memory occurs in the input. If it has no header, its first "
                f"column should be {source_lang}."
            )


def reusing(memory: Memory | None, translate: Translate) -> Translate:
    """Only what the memory lacks is translated."""
    if not memory:
        return translate

    def translate_others(segments: Sequence[Segment]) -> list[NBest]:
        matches = [memory.get(each.text) for each in segments]
        others = iter(
            translate([e for e, match in zip(segments, matches, strict=True) if not match])
        )
        return [[match] if match else next(others) for match in matches]

    return translate_others


def _key(text: str) -> str:
    return " ".join(cleaned(text).split())


def _pairs(file: TextFile, languages: Languages) -> list[Pair]:
    from nmt.data.corpus import bilingual_corpus

    def skip(reason: str, *_: object) -> None:
        if isinstance(reason, Doubt):
            log.warning(f"{file}: {reason}")

    try:
        with file.reading():
            every = bilingual_corpus(file, languages).pairs(skip)
            pairs = [
                (source, target) for source, target in every if source.strip() and target.strip()
            ]
    except UnclearTable as error:
        raise UserError(
            f"{error.cause} A memory for this model needs {' and '.join(languages.both)}."
        ) from None
    if not pairs:
        raise UserError(f"the memory {file} holds no translations.")
    return pairs
