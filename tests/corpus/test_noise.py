from pathlib import Path

import numpy as np
import pytest

from nmt.corpus.monolingual import reasons_to_drop
from nmt.corpus.noise import GARBLED, OTHER_SCRIPT, find_noisy, is_garbled, is_in_other_script
from nmt.corpus.pairs import Languages
from tests.helpers import demo_lines, write_sides

SOURCES = demo_lines("train.de", 100)
TARGETS = demo_lines("train.en", 100)
FRENCH = [f"Nous avons mangé des pommes dans le jardin numéro {n}." for n in range(30)]
RUSSIAN = "Собака бежит по улице."


@pytest.mark.parametrize(
    ("text", "misread_as"),
    [
        ("Zwei Männer", "cp1252"),
        ("Die Straße", "mac_roman"),
        ("Die Straße", "latin-1"),
        ("It’s fine", "cp1252"),
        ("Собака бежит", "cp1251"),
        ("Собака бежит", "latin-1"),
        ("Příliš žluťoučký", "iso-8859-2"),
        ("我们喜欢", "latin-1"),
        ("Good 😀", "latin-1"),
    ],
)
def test_text_in_a_wrong_encoding_is_garbled(text, misread_as):
    assert not is_garbled(text)
    assert is_garbled(text.encode().decode(misread_as))


def test_a_lost_character_is_garbled_and_rare_neighbours_are_not():
    assert is_garbled("M\ufffdnner")
    assert is_garbled("Il va Ã Paris")
    assert is_garbled("l\x92homme")
    assert not is_garbled("\x93Olé\x94, dijo.")
    assert not any(map(is_garbled, ["NÃO É", "IRMÃ E MÃE", "„Gruß“", "café…”", "Größe", "người"]))


@pytest.mark.parametrize(
    ("text", "language", "other_side", "is_foreign"),
    [
        (RUSSIAN, "de", "", True),
        ("Der Hund бежит по улице", "de", "", True),
        ("Pas trči ulicom.", "sr", "", True),
        ("Pas trči ulicom.", "sr-Latn", "", False),
        ("The dog runs.", "zh", "Der Hund rennt.", True),
        ("這個問題很難", "zh-CN", "", True),
        ("这个问题很难", "zh-Hant", "", True),
        ("這個問題很難", "zh", "", False),
        ("Microsoft Office 文件", "zh", "Microsoft Office file", False),
        ("Das Wort собака heißt Hund.", "de", "", False),
        ("Δx, μ", "en", "", False),
        ("コーヒーを飲む人々", "ja", "", False),
        (RUSSIAN, "qqq", "", False),
    ],
)
def test_scripts(text, language, other_side, is_foreign):
    assert is_in_other_script(text, language, other_side) == is_foreign


@pytest.mark.parametrize(("latin", "dropped"), [(5, 5), (9, 0)])
def test_a_side_that_is_mostly_in_another_script_is_kept(latin, dropped):
    pairs = [("A dog.", "Pas trči.")] * latin + [("A dog.", "Пас трчи.")] * (10 - latin)
    languages = [Languages("en", "sr"), Languages("en", "de"), Languages("en", "hr")]
    drops = find_noisy(pairs + pairs[:1], languages, [10, 0, 1], np.ones(11, bool))
    assert (drops[OTHER_SCRIPT].sum(), drops[GARBLED].sum()) == (dropped, 0)


def test_the_recipe_drops_and_counts_noise_and_a_preset_only_warns(nmt):
    noisy = [f"{line} MÃ¤nner" for line in SOURCES[:10]] + [f"{RUSSIAN} {n}" for n in range(40)]
    write_sides("train", noisy + SOURCES[50:], TARGETS)
    command = "prepare", "data.train=train", "data.source_lang=de", "data.target_lang=en"
    command += ("data.max_length_ratio=null",)
    report = " ".join(nmt(*command).err.split())
    assert f"dropped: {GARBLED} 10 " in report
    assert f"dropped: {OTHER_SCRIPT} 40 " in report
    report = nmt(*command, "experiment=demo").err
    assert "dropped: " not in report
    assert "is garbled by a wrong encoding" in report
    assert "not in the usual script of de" in report


@pytest.mark.parametrize("language", ["en", "qqq"])
def test_monolingual_lines_in_a_third_language_are_dropped(language):
    lines = [*demo_lines("test.en", 40), "OK", "Itâ€™s a dog.", *FRENCH]
    reasons = reasons_to_drop(lines, TARGETS, language)
    assert reasons == [""] * 41 + [GARBLED] + ["in another language"] * 30


def test_short_lines_of_a_foreign_text_go_with_it():
    assert all(reasons_to_drop([*FRENCH, "Merci beaucoup.", RUSSIAN], TARGETS, "en"))


def test_the_report_counts_the_dropped_monolingual_lines(nmt):
    write_sides("train", SOURCES, TARGETS)
    Path("mono.txt").write_text("\n".join(demo_lines("test.en", 40) + FRENCH), encoding="utf-8")
    command = "prepare", "data.train=train", "data.source_lang=de", "data.target_lang=en"
    assert "30 in another language" in nmt(*command, "data.monolingual=mono.txt").err
