"""BLEU, chrF and chrF++, by sacreBLEU."""

from collections.abc import Sequence
from copy import copy
from statistics import fmean

import regex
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


class Scores(BaseModel):
    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str
    chrfpp: float | None = None  # the first release's results have none
    chrfpp_signature: str | None = None
    tokenized_bleu: float | None = None
    scoring: Scoring | None = None  # how tokenized_bleu was counted

    def __str__(self) -> str:
        lines = [
            f"BLEU {self.bleu:6.2f}  sacreBLEU {self.bleu_signature}",
            f"chrF {self.chrf:6.2f}  sacreBLEU {self.chrf_signature}",
        ]
        if self.scoring:
            lines.append(f"BLEU {self.tokenized_bleu:6.2f}  {SCORING_LABELS[self.scoring]}")
        return "\n".join(lines)


def mean_scores(every: Sequence[Scores]) -> Scores:
    """The mean of each score. Signatures that differ are all given."""
    means = every[0].model_dump(include=set(Scores.model_fields), exclude_none=True)
    for name in means:
        values = [getattr(each, name) for each in every]
        is_text = isinstance(values[0], str)
        means[name] = " and ".join(dict.fromkeys(values)) if is_text else fmean(values)
    return Scores(**means)


class Scorer:
    """Scores translations against one or more sets of references."""

    def __init__(self, references: Sequence[Sequence[str]], language: str | None) -> None:
        self.references = references
        self._language = language = base_language(language or "")
        self._bleu, self._chrf = _bleu_for(language, references[0]), CHRF()
        self._chrfpp = CHRF(word_order=2)
        self.metrics: dict[str, Metric] = {"BLEU": self._bleu, "chrF": self._chrf}

    def of_lines(self, places: Sequence[int]) -> "Scorer":
        """A scorer for only these lines of the references."""
        part = copy(self)
        part.references = [[lines[place] for place in places] for lines in self.references]
        return part

    def bleu(self, hypotheses: Sequence[str]) -> float:
        # sacreBLEU would score lists of unequal length without complaint.
        if any(len(lines) != len(hypotheses) for lines in self.references):
            raise ValueError("hypotheses and references differ in number")
        return self._bleu.corpus_score(hypotheses, self.references).score

    def chrf(self, hypotheses: Sequence[str]) -> float:
        return self._chrf.corpus_score(hypotheses, self.references).score

    def chrfpp(self, hypotheses: Sequence[str]) -> float:
        return self._chrfpp.corpus_score(hypotheses, self.references).score

    def tokenized_bleu(self, hypotheses: Sequence[str], scoring: Scoring) -> BLEUScore:
        """BLEU as older papers counted it. It compares only with scores counted the same way."""
        tokenize = _SCORING_TOKENIZERS[scoring]
        output, *references = (
            [tokenize(line, self._language) for line in lines]
            for lines in (hypotheses, *self.references)
        )
        return BLEU(tokenize="none", force=True).corpus_score(output, references)

    def scores(self, hypotheses: Sequence[str], scoring: Scoring | None = None) -> Scores:
        return Scores(
            bleu=self.bleu(hypotheses),
            chrf=self.chrf(hypotheses),
            chrfpp=self.chrfpp(hypotheses),
            chrfpp_signature=str(self._chrfpp.get_signature()),
            bleu_signature=str(self._bleu.get_signature()),
            chrf_signature=str(self._chrf.get_signature()),
            tokenized_bleu=self.tokenized_bleu(hypotheses, scoring).score if scoring else None,
            scoring=scoring,
        )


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
