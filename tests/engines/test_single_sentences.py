import shutil

from nmt import Translator
from nmt.engines import ctranslate2_engine, single_sentences
from nmt.engines.single_sentences import SingleSentences


def test_the_threaded_translator_is_used_only_while_it_is_faster(monkeypatch):
    clock = [0.0]
    seconds = {"usual": 0.02, "threaded": 0.01}
    monkeypatch.setattr(single_sentences, "perf_counter", lambda: clock[0])
    singles = SingleSentences("usual", lambda: "threaded")

    def used():
        with singles.translator(10) as translator:
            clock[0] += seconds[translator]
        return translator

    assert [used() for _ in range(500)] == ["usual"] * 16 + ["threaded"] * 484
    with singles.translator(10):
        assert used() == "usual"  # for a second caller at the same time
    seconds["threaded"] = 0.3
    assert [used() for _ in range(50)] == ["threaded"] * 4 + ["usual"] * 46
    assert singles.threaded is None


def test_a_model_whose_folder_is_gone_goes_on_translating(trained, nmt, monkeypatch):
    monkeypatch.setattr(ctranslate2_engine, "usable_cores", lambda: 2)  # for a second copy
    nmt("export", trained, "-o", "export")
    translator = Translator.load("export")
    shutil.rmtree("export")
    assert len({translator.translate(["Der Hund schläft."])[0] for _ in range(20)}) == 1
