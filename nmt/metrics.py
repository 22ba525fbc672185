"""BLEU and chrF, by sacreBLEU."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import regex
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from nmt.languages import base_language

log = logging.getLogger(__name__)

_TOKENIZERS = {"zh": "zh", "yue": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
_UNSPACED_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")


@dataclass(frozen=True)
class Scores:
    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str

    def __str__(self) -> str:
        return (
            f"BLEU {self.bleu:6.2f}  {self.bleu_signature}\n"
            f"chrF {self.chrf:6.2f}  {self.chrf_signature}"
        )


class Scorer:
    """Scores translations against one or more sets of references, which stay untouched."""

    def __init__(self, references: Sequence[Sequence[str]], language: str | None) -> None:
        self._references = references
        language = base_language(language or "")
        if language not in _TOKENIZERS and _is_mostly_unspaced(references[0]):
            log.warning(
                "The references look Chinese or Japanese, and BLEU means little without their "
                "tokenizer. Give zh or ja as --target-lang, or as data.target_lang."
            )
        self._bleu = _bleu_for(language)

    def bleu(self, hypotheses: Sequence[str]) -> float:
        # sacreBLEU would score lists of unequal length without complaint.
        if any(len(lines) != len(hypotheses) for lines in self._references):
            raise ValueError("hypotheses and references differ in number")
        return self._bleu.corpus_score(hypotheses, self._references).score

    def scores(self, hypotheses: Sequence[str]) -> Scores:
        chrf = CHRF()
        return Scores(
            bleu=self.bleu(hypotheses),
            chrf=chrf.corpus_score(hypotheses, self._references).score,
            bleu_signature=str(self._bleu.get_signature()),
            chrf_signature=str(chrf.get_signature()),
        )


def _bleu_for(language: str) -> BLEU:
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
