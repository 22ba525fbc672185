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


ROLLING = {
    "two rows": ["{0}", "{0}\n{1}", "{1}\n{2}", "{2}"],
    "three rows": ["{0}", "{0}\n{1}", "{0}\n{1}\n{2}", "{1}\n{2}"],
    "a cue between": ["{0}", "{0}", "{0}\n{1}", "{1}", "{1}\n{2}"],
    "full from the start": ["{0}\n{1}", "{1}\n{2}"],
    "with styles": ["<i>{0}</i>", "{0}\n<i>{1}</i>", "{1}\n<i>{2}</i>"],
}


@pytest.mark.parametrize("cues", ROLLING.values(), ids=ROLLING)
def test_a_line_that_rolls_is_translated_once_and_repeats_as_in_the_source(cues):
    given = srt(*(cue.format("Ein Mann hat", "einen roten Hut", "auf dem Kopf.") for cue in cues))
    wanted = srt(*(cue.format("A man has", "a red hat on", "his head.") for cue in cues))
    assert translated("a.srt", given, HAT) == wanted


def test_a_line_rolls_through_a_pause():
    given = srt("Ein Hund", "Ein Hund\nJa.", step=9)
    result = translated("a.srt", given, {"Ein Hund": "A dog", "Ja.": "Yes."})
    assert result == srt("A dog", "A dog\nYes.", step=9)


def test_a_line_that_grows_is_translated_once():
    given = srt("Ein", "Ein Hund", "Ein Hund rennt.", "Ein Hund rennt.\nJa.")
    result = translated("a.srt", given, {"Ein Hund rennt.": "One dog runs.", "Ja.": "Yes."})
    assert result == srt("One", "One dog", "One dog runs.", "One dog runs.\nYes.")


def test_a_highlight_moves_along_the_translation():
    cues = "<u>{}</u> {} {}", "{} <u>{}</u> {}", "{} {} <u>{}</u>"
    given = srt(*(cue.format("Ein", "Hund", "rennt.") for cue in cues))
    wanted = srt(*(cue.format("A", "dog", "runs.") for cue in cues))
    assert translated("a.srt", given, {"Ein Hund rennt.": "A dog runs."}) == wanted


def test_automatic_captions_keep_the_times_of_their_words():
    page = (
        "WEBVTT\n\n00:00.000 --> 00:02.000\n \n{0}<00:00.500><c> {1}</c>\n\n"
        "00:02.000 --> 00:02.010\n{0} {1}\n \n\n"
        "00:02.010 --> 00:04.000\n{0} {1}\n{2}<00:03.000><c> {3}</c>\n"
    )
    given = page.format("ein", "Hund", "rennt", "weg")
    result = translated("a.vtt", given, {"ein Hund rennt weg": "one dog runs away"})
    assert result == page.format("one", "dog", "runs", "away")


def test_a_rolling_line_is_not_doubled_by_a_short_translation():
    given = srt("Auf", "Auf\nWiedersehen.", "Wiedersehen.\nJa.")
    result = translated("a.srt", given, {"Auf Wiedersehen.": "Bye.", "Ja.": "Yes."})
    assert result == srt("Bye.", "Bye.", "Yes.")


@pytest.mark.parametrize(
    "text",
    [
        "10:30 Paris -> Hund",
        "10:30 Paris --> Hund",
        "10:30 -> 11:45 Hund",
        "10:30 --> 11:45 Hund",
        "Hund.\n2:1 -> Hund",
        "12\n10:30 -> 11:45 Hund",
        "Hund.\n\n10:30 Paris -> Hund",
    ],
)
def test_text_with_an_arrow_is_translated(text):
    result = translated("a.srt", srt(text, "Ja."), lambda line: line.replace("Hund", "dog"))
    assert result.split() == srt(text.replace("Hund", "dog"), "Ja.").split()


def test_a_ruby_s_word_is_translated_outside_of_its_reading():
    page = "WEBVTT\n\n00:00.000 --> 00:02.000\n{} <ruby>{}<rt>hunt</rt></ruby>.\n"
    result = translated(
        "a.vtt", page.format("Ein", "Hund"), {"Ein <x1>Hund</x1>.": "A <x1>dog</x1>."}
    )
    assert result == page.format("A", "dog")
