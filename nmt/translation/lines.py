"""Translating a stream of lines: split each into sentences, translate those, and join them."""

import logging
from collections.abc import Sequence
from itertools import pairwise

from nmt.config.options import Options
from nmt.engines.opening import Opened
from nmt.sentences import sentence_starts
from nmt.tokenizer import normalise
from nmt.translation.glossary import Glossary
from nmt.translation.protection import Protector
from nmt.translation.result import Translation
from nmt.translation.searcher import Searcher, Sentence
from nmt.translation.spans import starts_outside_spans

log = logging.getLogger(__name__)


class LineTranslator:
    """It numbers the lines over all its calls, for its warnings and for sampling."""

    def __init__(self, model: Opened, options: Options, glossary: Glossary | None = None) -> None:
        self.searcher = Searcher(model, options, glossary)
        self.sentence_translator = Protector(self.searcher) if options.protect else self.searcher
        self.options, self.language = options, model.codec.config.source_lang
        self.lines_done = 0

    def translate(self, lines: Sequence[str]) -> list[str]:
        return [translations[0].text for translations in self.n_best(lines)]

    def n_best(self, lines: Sequence[str]) -> list[list[Translation]]:
        """Each line's translations, in order. A blank line has an empty one."""
        first, self.lines_done = self.lines_done + 1, self.lines_done + len(lines)
        by_line = [
            [Sentence(text, number) for text in self._sentences(normalise(line))]
            for number, line in enumerate(lines, first)
        ]
        found = iter(self.sentence_translator.translate([one for all_ in by_line for one in all_]))
        results = [self.searcher.joined([next(found) for _ in sentences]) for sentences in by_line]
        for number, translations in enumerate(results, first):
            if missing := dict.fromkeys(text for each in translations for text in each.missing):
                log.warning(f"Line {number:,}: the translation lacks {', '.join(missing)}")
        return results

    def _sentences(self, line: str) -> list[str]:
        if not line or not self.options.split:
            return [line] if line else []
        find_starts = starts_outside_spans if self.options.protect else sentence_starts
        places = [*find_starts(line, self.language), len(line)]
        return [line[start:end].strip() for start, end in pairwise(places)]
