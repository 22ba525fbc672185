"""Translating a stream of lines: split each into sentences, translate those, and join them."""

import logging
from collections.abc import Sequence

from nmt.config.options import Options
from nmt.engines.opening import Opened
from nmt.tokenizer import normalise
from nmt.translation.glossary import Glossary
from nmt.translation.protection import Protector
from nmt.translation.result import Translation
from nmt.translation.sentence_translator import Sentence, SentenceTranslator
from nmt.translation.splitting import Piece, split_line

log = logging.getLogger(__name__)


class LineTranslator:
    """It numbers the lines over all its calls, for its warnings and for sampling."""

    def __init__(self, model: Opened, options: Options, glossary: Glossary | None = None) -> None:
        self.plain = SentenceTranslator(model, options, glossary)
        self.sentence_translator = Protector(self.plain) if options.protect else self.plain
        self.options, self.language = options, model.codec.config.source_lang
        self.lines_done = 0

    def translate(self, lines: Sequence[str]) -> list[str]:
        return [translations[0].text for translations in self.n_best(lines)]

    def n_best(self, lines: Sequence[str]) -> list[list[Translation]]:
        """Each line's translations, in order. A blank line has an empty one."""
        first, self.lines_done = self.lines_done + 1, self.lines_done + len(lines)
        by_line = [self._pieces(normalise(line)) for line in lines]
        sentences = [
            Sentence(piece.text, number, piece.start)
            for number, pieces in enumerate(by_line, first)
            for piece in pieces
        ]
        found = iter(self.sentence_translator.translate(sentences))
        results = [
            self.plain.joined([next(found) for _ in pieces], [piece.gap for piece in pieces])
            for pieces in by_line
        ]
        for number, translations in enumerate(results, first):
            if missing := dict.fromkeys(text for each in translations for text in each.missing):
                log.warning(f"Line {number:,}: the translation lacks {', '.join(missing)}")
        return results

    def warn_of_idle_glossary(self) -> None:
        """Without a header, nothing else shows that a glossary's columns are swapped."""
        glossary = self.plain.glossary
        if glossary and self.lines_done and not glossary.matches:
            log.warning(
                "No term of the glossary occurs in the input. If it has no header, its first "
                f"column should be {self.language}."
            )

    def _pieces(self, line: str) -> list[Piece]:
        if self.options.split:
            return split_line(line, self.language, self.options.protect, self.plain.glossary)
        return [Piece(line, 0, "")] if line else []
