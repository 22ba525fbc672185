import html
import re
import unicodedata

import pytest
import sacrebleu

from nmt.reports.significance import estimates
from nmt.system.text_file import TextFile
from nmt.text.metrics import Scorer, mean_scores

CHINESE = ["我们今天不去学校。", "他喜欢喝绿茶。"]


def test_the_scores_are_sacrebleus():
    references = [["A dog runs over the meadow .", "It rains today."], ["A dog ran.", "It pours."]]
    hypotheses = ["A dog runs over a meadow .", "It rains."]
    scores = Scorer(references, "en").scores(hypotheses)
    assert scores.bleu == sacrebleu.corpus_bleu(hypotheses, references).score
    assert scores.chrf == sacrebleu.corpus_chrf(hypotheses, references).score
    assert scores.bleu_signature.startswith("nrefs:2|case:mixed|eff:no|tok:13a|")


@pytest.mark.parametrize("language", ["zh", "zh-CN", "zh_Hant", "zho", "cmn", "ZH"])
def test_chinese_gets_its_tokenizer_under_any_code(language):
    scores = Scorer([CHINESE], language).scores(["我们今天去学校。", "他喜欢喝绿茶。"])
    assert "tok:zh" in scores.bleu_signature
    assert scores.bleu > 60


def test_japanese_is_not_scored_by_spaces():
    signature = Scorer([["雨です。"]], "jpn").scores(["雨です。"]).bleu_signature
    assert re.search("tok:(ja-mecab|char)", signature)


@pytest.mark.parametrize("language", [None, "cn"])
def test_chinese_without_its_code_is_a_warning(caplog, language):
    Scorer([CHINESE], language)
    assert "--target-lang" in caplog.text


@pytest.mark.parametrize(("text", "language"), [("ฉันไปตลาด", "th"), ("ខ្ញុំទៅផ្សារ", None)])
def test_a_script_without_spaces_is_scored_on_characters(text, language):
    assert Scorer([[text]], language).bleu([text]) == pytest.approx(100)


def test_a_real_system_gets_its_known_score(corpora):
    sgml = (corpora / "newstest2014/newstest2014-deen-ref.de.sgm").read_text(encoding="utf-8")
    references = [html.unescape(text) for text in re.findall(r"<seg [^>]*>(.*)</seg>", sgml)]
    hypotheses = list(TextFile(corpora / "newstest2014/system.de.gz"))
    scorer = Scorer([references], "de")
    assert scorer.bleu(hypotheses) == pytest.approx(23.82, abs=0.01)
    as_in_the_paper = scorer.tokenized_bleu(hypotheses, "paper")
    assert (round(as_in_the_paper.score, 2), as_in_the_paper.ref_len) == (25.16, 64_496)


@pytest.mark.parametrize("blank", ["", " ", "\xa0"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_blank_reference_is_no_reference(blank, order):
    hypotheses = ["A dog runs over the meadow.", "It rains"]
    full = ["A dog runs over the meadow.", "It rains on all the hills today."]
    scorer = Scorer([full, ["A dog is running.", blank]][::order], "en")
    expected = sacrebleu.corpus_bleu(hypotheses, [full, ["A dog is running.", None]]).score
    assert scorer.bleu(hypotheses) == expected < 60
    assert scorer.tokenized_bleu(hypotheses, "paper").score == expected
    assert estimates(scorer, [hypotheses, full])[0][0].score == expected


@pytest.mark.parametrize(
    "text",
    ["Die Mädchen hören schöne Töne.", "Tiếng Việt rất đẹp và hay", "সে \u09dcা বা\u09dfু এক দুই"],
)
def test_both_sides_are_compared_in_nfc_and_the_score_without_that_is_given_too(text):
    decomposed = unicodedata.normalize("NFD", text)
    for hypothesis, reference in ((text, decomposed), (decomposed, text)):
        scorer = Scorer([[reference]], "de")
        scores = scorer.scores([hypothesis])
        assert (scores.bleu, scores.chrf) == pytest.approx((100, 100))
        assert estimates(scorer, [[hypothesis]])[0][0].score == scores.bleu
        assert scores.unnormalized_bleu == sacrebleu.corpus_bleu([hypothesis], [[reference]]).score
        assert f"BLEU {scores.unnormalized_bleu:.2f}" in str(scores)
    same = Scorer([[decomposed]], "de").scores([decomposed])
    assert same.unnormalized_bleu is None
    assert (
        mean_scores([same, scores]).unnormalized_bleu == (same.bleu + scores.unnormalized_bleu) / 2
    )


def test_a_scorer_for_a_lower_cased_model_counts_as_its_test_does():
    references = [["Der Hund rennt über die Wiese, sagt's Kind."]]
    hypotheses = ["Der hund rennt über eine wiese, sagt's kind."]
    cased = Scorer(references, "de").scores(hypotheses, "lowercase-tokenized")
    assert (
        Scorer(references, "de", lowercase=True).bleu(hypotheses)
        == cased.tokenized_bleu
        > cased.bleu
    )
