import pytest

from nmt import UserError
from tests.documents.translating import job_for, translated

HAT = {"Ein Mann hat einen roten Hut auf dem Kopf.": "A man has a red hat on his head."}


def srt(*cues, step=2):
    times = (f"00:00:{n * step:02},000 --> 00:00:{n * step + 2:02},000" for n in range(len(cues)))
    return "".join(
        f"{n}\n{t}\n{cue}\n\n" for n, (t, cue) in enumerate(zip(times, cues, strict=True), 1)
    )


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        (["Ein Mann hat einen roten\nHut auf dem Kopf."], ["A man has a red hat\non his head."]),
        (
            ["Ein Mann hat einen roten", "Hut auf dem Kopf."],
            ["A man has a red hat", "on his head."],
        ),
        (
            ["{\\an8}<i>Ein Mann hat einen roten</i>", "<i>Hut auf\ndem Kopf.</i>"],
            ["{\\an8}<i>A man has a red hat</i>", "<i>on his\nhead.</i>"],
        ),
    ],
)
def test_a_sentence_is_translated_whole_and_shared_out(given, wanted):
    assert translated("a.srt", srt(*given), HAT) == srt(*wanted)


def test_speakers_sounds_and_pauses_end_a_sentence():
    given = srt("- Wer\n- <b>Ich</b> nicht", "(lacht)", "na gut")
    assert list(job_for("a.srt", given).lines) == ["Wer", "<x1>Ich</x1> nicht", "(lacht)", "na gut"]
    assert list(job_for("a.srt", srt("Wer", "ich", step=9)).lines) == ["Wer", "ich"]


def test_no_cue_is_left_empty():
    result = translated("a.srt", srt("Auf\nbaldiges", "Wiedersehen."), lambda _: "Bye.")
    assert result == srt("Bye.", "Bye.")


def test_chinese_is_cut_between_characters():
    result = translated(
        "a.srt", srt("Ein Hund rennt", "über die Wiese."), lambda _: "一只狗在草地上跑。"
    )
    assert result == srt("一只狗在", "草地上跑。")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: "\n" + text.replace("\n\n", " \n\n\n"),
        lambda text: text.replace(",", ".").rstrip(),
    ],
)
def test_the_way_that_a_file_was_saved_stays(save):
    table = {"Ja.": "Yes.", "Nein.": "No."}
    assert translated("a.srt", save(srt("Ja.", "Nein.")), table) == save(srt("Yes.", "No."))


def test_webvtt_keeps_all_but_the_text_of_its_cues():
    page = (
        "WEBVTT Titel\nLanguage: {}\n\nSTYLE\n::cue {{ color: red }}\n\nNOTE Ein Hund\n\n"
        "Anfang\n00:01.000 --> 00:02.000 line:0\n<v Anna>{}\n\nNOTE Ende\n"
    )
    result = translated("a.vtt", page.format("de", "Ja &amp; nein"), {"Ja & nein": "<Yes> --> no"})
    assert result == page.format("en", "&lt;Yes&gt; --&gt; no")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("Ein Hund.", "no cue"), ("1\n00:01:02 --> später\nJa", "line 2.*its times")],
)
def test_other_text_is_refused(content, cause):
    with pytest.raises(UserError, match=cause):
        job_for("a.srt", content)
