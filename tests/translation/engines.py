"""Engines whose answers are known, so that what happens to text around them shows."""

import re

from nmt import Translator
from nmt.config.settings import Settings
from nmt.search.query import Hypothesis, with_runners_up
from nmt.store.calibration import Calibration, Thresholds
from nmt.store.model_config import ModelConfig
from nmt.text.hashed_lexicon import HashedLexicon
from nmt.text.lexicon import Lexicon
from nmt.translation.loaded_model import LoadedModel


def opened(tokenizer, engine, language="en", calibration=None, **data):
    settings = Settings(data={"source_lang": language, "target_lang": language, **data})
    return LoadedModel(ModelConfig.of(settings), tokenizer, engine, calibration)


def scripted(tokenizer, script, corpus=None, **data):
    """A German-English translator with these answers. With a corpus, it is calibrated."""
    usual = {"unsure": -1, "unsure_if_given": -4}
    thresholds = Thresholds(length_ratio=1, length_spread=1, **usual)
    lexicon = corpus and HashedLexicon.of(Lexicon.of(corpus))
    calibration = corpus and Calibration(thresholds=thresholds, lexicon=lexicon)
    data = {"source_lang": "de", "target_lang": "en"} | data
    return Translator(opened(tokenizer, Scripted(tokenizer, script), "", calibration, **data))


class Echo:
    """It answers with the source. A token is likely if the source holds it."""

    can_force_phrases = True

    def __init__(self):
        self.sources = []

    def unsupported(self, options):
        return []

    def parallel_searches(self, options):
        return 1

    def search(self, queries, options):
        self.sources += [query.source for query in queries]
        return [
            [] if each.phrases else [Hypothesis(self.answer(each.source), 0, 0)] for each in queries
        ]

    def answer(self, source):
        return source

    def score(self, pairs, batch_size):
        return [
            [*(0.0 if token in self.answer(source) else -9.0 for token in target), 0.0]
            for source, target in pairs
        ]


class Scripted(Echo):
    """The script maps a pattern for a source to its hypotheses, best first. It echoes the rest.

    A hypothesis is a replacement for the pattern, or that and its mean log-probability. The
    hypotheses may also be given for each size of the beam.
    """

    can_force_phrases = False

    def __init__(self, tokenizer, script):
        self.tokenizer = tokenizer
        self.script = script
        self.seen = []

    def search(self, queries, options):
        texts = [self.tokenizer.decode(query.source) for query in queries]
        self.seen += texts
        found = (list(self.hypotheses(text, options.beam)) for text in texts)
        return [
            with_runners_up(every[: options.n_best], [(e.ids, e.log_probability) for e in every])
            for every in found
        ]

    def answer(self, source):
        return next(self.hypotheses(self.tokenizer.decode(source))).ids

    def hypotheses(self, text, beam=4):
        pattern = next((each for each in self.script if re.fullmatch(each, text)), None)
        answers = self.script[pattern] if pattern else [text.replace("\\", "\\\\")]
        answers = answers[beam] if isinstance(answers, dict) else answers
        for rank, answer in enumerate([answers] if isinstance(answers, str) else answers):
            answer, mean = (answer, -0.01 * 2**rank) if isinstance(answer, str) else answer
            (ids,) = self.tokenizer.encode([re.fullmatch(pattern or ".*", text).expand(answer)])
            yield Hypothesis.scored(ids, mean * (len(ids) + 1), 0.6)


class Rewriting(Echo):
    def __init__(self, tokenizer, rewrite):
        super().__init__()
        self.tokenizer = tokenizer
        self.rewrite = rewrite

    def answer(self, source):
        return self.tokenizer.encode([self.rewrite(self.tokenizer.decode(source))])[0]
