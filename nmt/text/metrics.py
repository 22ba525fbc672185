"""BLEU, chrF and chrF++, by sacreBLEU."""

import unicodedata
from collections.abc import Callable, Sequence
from copy import copy
from itertools import zip_longest
from statistics import fmean
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray
from pydantic import BaseModel
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU, BLEUScore
from sacrebleu.metrics.chrf import CHRF

from nmt.config.settings import Scoring
from nmt.system.console import log
from nmt.text.languages import UNSPACED_LETTER, base_language
from nmt.text.moses import lowercase_tokenized, paper_tokenized

METRIC_NAMES = {"bleu": "BLEU", "chrf": "chrF", "chrfpp": "chrF++", "perplexity": "perplexity"}
SCORING_LABELS = {
    "paper": "tokenised, with compounds split, as in the paper",
    "lowercase-tokenized": "lower-cased and tokenised",
}
_SCORING_TOKENIZERS = {"paper": paper_tokenized, "lowercase-tokenized": lowercase_tokenized}
_TOKENIZERS = {"zh": "zh", "yue": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
_UNSPACED_LANGUAGES = {"bo", "dz", "km", "lo", "my", "th"}
_UNSPACED_SCRIPT = regex.compile(rf"[{UNSPACED_LETTER}\p{{Tibetan}}]")

# Each set's lines, with None where it has no reference. sacreBLEU takes that, but its types do not.
References = list[list[Any]]
Statistics = NDArray[Any]  # (lines, counts). For BLEU, the first two are the lengths.


class Scores(BaseModel):
    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str
    chrfpp: float | None = None  # the first release's results have none
    chrfpp_signature: str | None = None
    tokenized_bleu: float | None = None
    scoring: Scoring | None = None  # how tokenized_bleu was counted
    # The scores compare text in NFC. These are sacreBLEU's on the text as it is, where they differ.
    unnormalized_bleu: float | None = None
    unnormalized_chrf: float | None = None

    def __str__(self) -> str:
        lines = [
            f"BLEU {self.bleu:6.2f}  sacreBLEU {self.bleu_signature}",
            f"chrF {self.chrf:6.2f}  sacreBLEU {self.chrf_signature}",
        ]
        if self.scoring:
            lines.append(f"BLEU {self.tokenized_bleu:6.2f}  {SCORING_LABELS[self.scoring]}")
        return "\n".join(filter(None, [*lines, self.unnormalized_line]))

    @property
    def unnormalized_line(self) -> str | None:
        if self.unnormalized_bleu is None:
            return None
        return (
            "Without Unicode normalisation (NFC), as sacreBLEU's command counts: "
            f"BLEU {self.unnormalized_bleu:.2f}, chrF {self.unnormalized_chrf:.2f}"
        )


def mean_scores(every: Sequence[Scores]) -> Scores:
    """The mean of each score. Signatures that differ are all given."""
    means = {}
    for name in Scores.model_fields:
        values = [getattr(scores, name) for scores in every]
        if all(value is None for value in values):
            continue
        if name.startswith("unnormalized_"):  # a set that lacks it scores the same both ways
            usual = [getattr(scores, name.removeprefix("unnormalized_")) for scores in every]
            values = [b if a is None else a for a, b in zip(values, usual, strict=True)]
        is_text = isinstance(values[0], str)
        means[name] = " and ".join(dict.fromkeys(values)) if is_text else fmean(values)
    return Scores.model_validate(means)


def is_tab_separated(lines: Sequence[str]) -> bool:
    """Most lines must have a tab, since real text has a stray one here and there."""
    filled = [line for line in lines if line.strip()]
    return 2 * sum("\t" in line for line in filled) > len(filled)


def split_references(lines: Sequence[str]) -> list[list[str]]:
    """The sets of references in one file, where tabs separate them as for sacreBLEU's command."""
    if not is_tab_separated(lines):
        return [list(lines)]
    columns = zip_longest(*(line.split("\t") for line in lines), fillvalue="")
    return [list(column) for column in columns if any(map(str.strip, column))]


class Scorer:
    """Scores translations against one or more sets of references, both in NFC.

    With `lowercase`, both are lower-cased and tokenised by Moses first.
    """

    def __init__(
        self, references: Sequence[Sequence[str]], language: str | None, *, lowercase: bool = False
    ) -> None:
        self._language = base_language(language or "")
        self._lowercase = lowercase
        self._given = _without_blanks(references)
        self.references = _converted(self._given, self.comparable)
        self._bleu = _bleu_for(self._language, references[0])
        if lowercase and self._bleu.tokenizer_signature == "13a":
            self._bleu = BLEU(tokenize="none", force=True)
        self._chrf = CHRF()
        self._chrfpp = CHRF(word_order=2)
        self._metrics: dict[str, Any] = {
            "bleu": self._bleu,
            "chrf": self._chrf,
            "chrfpp": self._chrfpp,
        }

    def comparable(self, text: str) -> str:
        """A translation or a reference in the form in which it is scored."""
        text = unicodedata.normalize("NFC", text)
        return lowercase_tokenized(text, self._language) if self._lowercase else text

    def statistics(self, metric: str, systems: Sequence[Sequence[str]]) -> list[Statistics]:
        """Each system's counts. Their sum over any lines gives `score_of` those lines."""
        counter = copy(self._metrics[metric])  # the references' n-grams are freed with it
        counter._ref_cache = counter._cache_references(self.references)
        self._metrics[metric].num_refs = counter.num_refs  # for the signature
        return [
            np.array(counter._extract_corpus_statistics(list(map(self.comparable, lines)), None))
            for lines in systems
        ]

    def score_of(self, metric: str, counts: Statistics) -> float:
        return float(self._metrics[metric]._compute_score_from_stats(counts.tolist()).score)

    def signature(self, metric: str) -> str:
        """sacreBLEU knows it only after it has scored."""
        return str(self._metrics[metric].get_signature())

    def bleu(self, hypotheses: Sequence[str]) -> float:
        return self._score(self._bleu, hypotheses)

    def chrf(self, hypotheses: Sequence[str]) -> float:
        return self._score(self._chrf, hypotheses)

    def chrfpp(self, hypotheses: Sequence[str]) -> float:
        return self._score(self._chrfpp, hypotheses)

    def _score(self, metric: Metric, hypotheses: Sequence[str]) -> float:
        # sacreBLEU would score lists of unequal length without complaint.
        if len(self.references[0]) != len(hypotheses):
            raise ValueError("hypotheses and references differ in number")
        return metric.corpus_score(list(map(self.comparable, hypotheses)), self.references).score

    def tokenized_bleu(self, hypotheses: Sequence[str], scoring: Scoring) -> BLEUScore:
        """BLEU as older papers counted it. It compares only with scores counted the same way."""

        def tokenize(line: str) -> str:
            return _SCORING_TOKENIZERS[scoring](self.comparable(line), self._language)

        bleu = BLEU(tokenize="none", force=True)
        return bleu.corpus_score(list(map(tokenize, hypotheses)), _converted(self._given, tokenize))

    def scores(self, hypotheses: Sequence[str], scoring: Scoring | None = None) -> Scores:
        scores = Scores(
            bleu=self.bleu(hypotheses),
            chrf=self.chrf(hypotheses),
            chrfpp=self.chrfpp(hypotheses),
            chrfpp_signature=str(self._chrfpp.get_signature()),
            bleu_signature=str(self._bleu.get_signature()),
            chrf_signature=str(self._chrf.get_signature()),
            tokenized_bleu=self.tokenized_bleu(hypotheses, scoring).score if scoring else None,
            scoring=scoring,
        )
        if self.references != self._given or any(self.comparable(h) != h for h in hypotheses):
            bleu = self._bleu.corpus_score(hypotheses, self._given).score
            chrf = self._chrf.corpus_score(hypotheses, self._given).score
            if (bleu, chrf) != (scores.bleu, scores.chrf):
                scores.unnormalized_bleu = bleu
                scores.unnormalized_chrf = chrf
        return scores


def _without_blanks(references: Sequence[Sequence[str]]) -> References:
    """A blank would count as a reference of length 0. Only a line with no other keeps one."""
    rows = []
    for texts in zip(*references, strict=True):
        row = [text if text.strip() else None for text in texts]
        rows.append(row if any(row) else ["", *row[1:]])
    return [[row[place] for row in rows] for place in range(len(references))]


def _converted(references: References, convert: Callable[[str], str]) -> References:
    return [[text and convert(text) for text in lines] for lines in references]


def _bleu_for(language: str, references: Sequence[str]) -> BLEU:
    if language in _UNSPACED_LANGUAGES:
        return BLEU(tokenize="char", force=True)
    if language not in _TOKENIZERS and _is_mostly_unspaced(references):
        log.warning(
            "The references are in a script without spaces, so BLEU counts characters. Chinese and "
            "Japanese have tokenizers: give zh or ja as --target-lang or data.target_lang."
        )
        return BLEU(tokenize="char", force=True)
    try:
        return BLEU(tokenize=_TOKENIZERS.get(language, "13a"), force=True)
    except RuntimeError:
        log.warning(
            f"The usual BLEU tokenizer for {language} is not installed, so BLEU counts "
            f"characters. To get it: pip install 'sacrebleu[{language}]'"
        )
        return BLEU(tokenize="char", force=True)


def _is_mostly_unspaced(lines: Sequence[str]) -> bool:
    sample = "".join(lines[:200])
    return len(_UNSPACED_SCRIPT.findall(sample)) > len(sample) / 4
