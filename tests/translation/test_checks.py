import json
import pickle
from dataclasses import asdict

import pytest

from tests.translation.engines import scripted

CORPUS = 3 * [
    ("Ein Hund rennt über die Straße.", "A dog runs across the street."),
    ("Eine Frau sitzt auf einer Bank.", "A woman sits on a bench."),
    ("Dort spielt ein Mann mit einem Ball.", "There a man plays with a ball."),
    ("Zwei Kinder spielen im Garten.", "The children are playing in the garden."),
    ("Da sind zwei Kinder und eine Nummer.", "There are two children and a number."),
    ("Ein Kind hat sieben Hunde.", "A child has seven dogs, not six."),
]
CORPUS += [
    (f"Dort sitzt {name}.", f"There sits {name}.") for name in ["Al", "Bo", "Cy", "Di", "Ed", "Flo"]
]


def best(tokenizer, source, answers, corpus=CORPUS, script=(), **options):
    translator = scripted(tokenizer, {source: answers, **dict(script)}, corpus)
    return translator.n_best([source], 1, **options)[0][0]


@pytest.mark.parametrize(
    ("source", "answer", "flags"),
    [
        ("Ein Hund rennt.", "A dog runs.", []),
        ("Ein Kind hat 47 Hunde.", "A child has 49 dogs.", ["number"]),
        ("Ein Kind hat Hunde.", "A child has 49 dogs.", ["number"]),
        ("Ein Kind hat 7 Hunde.", "A child has seven dogs.", []),
        ("Ein Kind hat sieben Hunde.", "A child has six dogs.", ["number"]),
        ("Ein Zahnarzt rennt.", "A man runs.", ["unknown"]),
        ("Ein Zahnarzt rennt.", "A Zahnarzt runs.", ["unknown"]),
        ("Angela Merkel rennt.", "Angela Merkel runs.", []),
        ("Angela Merkel rennt.", "Femony runs.", ["unknown"]),
        ("Eine Gartenbank.", "A garden bench.", []),
        ("Eine Gartenbank.", "A gardank.", ["unknown"]),
        ("Ein Hund rennt.", "A Hund runs.", ["unknown"]),
        ("Ein Dog rennt.", "A dog runs.", []),
        ("Ein Hund rennt.", "A dog runs runs.", ["repeats"]),
        ("Ein Hund rennt rennt.", "A dog runs runs.", []),
        ("Ein Hund rennt.", "A dooooog.", ["repeats"]),
        ("Siebzehn Hunde.", "Some dogs.", ["unknown"]),
        ("Ein Hund spielt im Garten.", "A dog.", ["length"]),
        ("Eine Frau sitzt auf einer Bank und ein Hund rennt.", "A woman.", ["length"]),
        ("Eine Frau sitzt auf einer Bank.", "Eine Frau sitzt auf einer Bank.", ["untranslated"]),
        ("Ein Hund rennt.", [("A dog runs.", -1.5)], ["unsure"]),
    ],
)
def test_each_flag_is_raised_only_by_its_fault(tokenizer, source, answer, flags):
    assert best(tokenizer, source, answer, protect=False).flags == flags


def test_a_translation_at_the_length_cap_is_flagged(tokenizer):
    words = " ".join(a + b for a in "bcdfghjkl" for b in "aeiouy")
    assert "cut" in best(tokenizer, "Ein Hund rennt.", words).flags


def test_a_model_without_calibration_gets_the_other_checks(tokenizer):
    long = "Der alte Hund findet den Hund und der Hund findet den alten Hund."
    assert best(tokenizer, long, [("Yes.", -5)], corpus=None).flags == []
    assert best(tokenizer, "Der Xylqzvw lacht.", "The man laughs.", None).flags == []
    assert best(tokenizer, "Der Hund.", "The 5 dog dog.", None, protect=False).flags == [
        "number",
        "repeats",
    ]


def test_flags_are_plain_names_to_a_program(tokenizer):
    found = best(tokenizer, "Ein Hund rennt.", "A dog runs runs.", protect=False)
    assert json.loads(json.dumps(asdict(found)))["flags"] == ["repeats"]
    assert {pickle.loads(pickle.dumps(found))} == {found}


def test_a_line_has_the_flags_of_all_its_sentences_once(tokenizer):
    translator = scripted(tokenizer, {"Ein.*": "5 dogs.", "Zwei.*": "Doooogs."}, CORPUS)
    ((found,),) = translator.n_best(["Zwei Hunde. Ein Hund. Ein Kind."], 1)
    assert found.flags == ["number", "repeats"]


def test_translate_logs_what_it_cannot_return(tokenizer, caplog):
    scripted(tokenizer, {"Ein.*": "5 dogs."}, CORPUS).translate(["12", "Ein Hund."])
    assert "1 of 2 lines flagged: 1 number.\n  Line 2: The source has no “5”." in caplog.text


def test_another_hypothesis_that_passes_is_taken(tokenizer):
    answers = ["A child has 49 dogs.", "A child has 4 dogs.", "A child has 47 dogs."]
    found = best(tokenizer, "Ein Kind hat 47 Hunde.", answers)
    assert (found.text, found.flags) == (answers[2], [])
    assert best(tokenizer, "Ein Kind hat 47 Hunde.", answers, protect=False).text == answers[0]


@pytest.mark.parametrize(("number", "written"), [("4711", "4711"), ("1.250,5", "1,250.5")])
def test_a_number_is_masked_and_gets_the_targets_separators(tokenizer, number, written):
    script = {r"Ein Kind hat (\d\d) Hunde.": r"A child has \1 dogs."}
    found = best(tokenizer, f"Ein Kind hat {number} Hunde.", "A child has 7 dogs.", script=script)
    assert (found.text, found.flags) == (f"A child has {written} dogs.", [])


def test_a_name_is_put_back_unless_the_corpus_transliterates_names(tokenizer):
    def translated(name, corpus=CORPUS):
        script = {name: "Femony", " *rennt.": "A runs."}
        found = best(tokenizer, f"{name} rennt.", "Femony runs.", corpus, script)
        return found.text, found.flags

    assert translated("Angela Merkel") == ("Angela Merkel runs.", [])
    # One German word might be a noun, so the reader is told.
    assert translated("Angela") == ("Angela runs.", ["unknown"])
    assert translated("Angela Merkel", CORPUS[:18]) == ("Femony runs.", ["unknown"])


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("Dort sitzt Angelu Merkelovou.", "There sits Angela Merkel."),
        ("Dort sitzt Mnichov.", "There sits Munich."),
        ("Wozmi einen Ball.", "Take a ball."),
        ("Eine Frau sitzt auf Mailand.", "A woman sits on Milan."),
    ],
)
def test_no_name_is_written_over_words_where_the_corpus_changes_most_names(
    tokenizer, source, answer
):
    changed = [(f"Dort sitzt {a}{b}ovou.", f"There sits {a}{b}.") for a in "KLMNP" for b in "ao"]
    assert best(tokenizer, source, answer, script={".*": answer}).text != answer
    found = best(tokenizer, source, answer, CORPUS + changed, script={".*": answer})
    assert (found.text, found.flags) == (answer, ["unknown"])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("EIN HUND RENNT ÜBER DIE STRASSE.", "A DOG RUNS ACROSS THE STREET."),
        ("<b>EIN HUND RENNT ÜBER DIE STRAßE.</b>", "<b>A DOG RUNS ACROSS THE STREET.</b>"),
        ("Ein Hund Rennt Über Die Straße.", "A dog runs across the street."),
        ("Ein Hu\u00adnd rennt über die Stra\u200bße.", "A dog runs across the street."),
    ],
)
def test_the_model_sees_text_as_it_has_learnt_it(tokenizer, line, expected):
    assert scripted(tokenizer, dict(CORPUS), CORPUS).translate([line]) == [expected]


def test_a_copy_or_a_term_gets_back_the_capitals_of_its_word(tokenizer):
    translator = scripted(tokenizer, {}, CORPUS)
    assert translator.translate(["Ein HUND {a} rennt."]) == ["Ein HUND {a} rennt."]
    translator = scripted(tokenizer, {"Ein Hund rennt.": "A hound runs."}, CORPUS)
    translator._model.engine.can_force_phrases = True
    assert translator.translate(["Ein HUND rennt."], glossary={"Hund": "hound"}) == [
        "A HOUND runs."
    ]


def test_restoring_capitals_leaves_no_two_translations_equal(tokenizer):
    translator = scripted(tokenizer, {"Ein Hund": ["A dog", "a dog", "The dog"]}, CORPUS)
    assert [each.text for each in translator.n_best(["EIN HUND"], 3)[0]] == ["A DOG", "THE DOG"]


def test_a_sentence_in_the_target_language_is_copied_and_flagged(tokenizer):
    line = "Ein Hund rennt. The children are playing in the garden."
    translator = scripted(tokenizer, {"Ein.*": "A dog runs.", "The.*": "Noise."}, CORPUS)
    ((found,),) = translator.n_best([line], 1)
    assert found.text == "A dog runs. The children are playing in the garden."
    assert found.flags == ["untranslated"]


def test_given_pairs_are_checked_too(tokenizer):
    pairs = {"Ein Kind hat 47 Hunde.": "A child has 49 dogs.", "%s hat %d Hunde.": "%d dogs of %s."}
    found = scripted(tokenizer, {}).score(pairs.keys(), pairs.values())
    assert [(each.flags, each.missing) for each in found] == [
        (["number"], ()),
        (["missing"], ("%s", "%d")),
    ]


def test_two_function_words_may_come_twice(tokenizer):
    assert "repeats" not in best(tokenizer, "Ein Hund rennt.", "A dog on a sofa on a hill.").flags


def test_a_word_or_phrase_that_the_corpus_repeats_is_no_loop(tokenizer):
    usual = "A dog of the son of the man had had a very very long day."
    corpus = CORPUS + 3 * [("Ein Hund rennt auf einer Bank.", usual)]
    assert "repeats" not in best(tokenizer, "Ein Hund rennt.", usual, corpus).flags
    assert "repeats" in best(tokenizer, "Ein Hund rennt.", usual).flags


@pytest.mark.parametrize(
    ("source", "answers", "flag"),
    [
        ("Ein Hund rennt.", ["A dog on a sofa by a sofa.", "A dog."], "repeats"),
        ("Ein Hund rennt.", ["The dog on the the bench.", "A dog."], "repeats"),
        ("Ein Hund rennt.", ["A Hund runs.", "It runs."], "unknown"),
    ],
)
def test_a_line_that_repair_cannot_mend_keeps_its_words_and_its_flag(
    tokenizer, source, answers, flag
):
    found = best(tokenizer, source, answers)
    assert found.text == answers[0]
    assert flag in found.flags


@pytest.mark.parametrize("runner_up", ["The 47.", "A child plays with 47 dogs."])
def test_repair_never_drops_or_adds_other_words(tokenizer, runner_up):
    answers = ["A child has 4 dogs.", runner_up]
    script = {"47": "4", "Ein Kind hat +Hunde.": "A child has dogs."}
    found = best(tokenizer, "Ein Kind hat 47 Hunde.", answers, script=script)
    assert (found.text, found.flags) == ("A child has 47 dogs.", [])


@pytest.mark.parametrize(
    ("echo", "once"), [("zebra zebra", "zebra"), ("in a gym, in a gym in a gym", "in a gym")]
)
def test_an_echo_is_written_once(tokenizer, echo, once):
    found = best(tokenizer, "Ein Hund rennt.", f"A dog runs {echo}.")
    assert found.text == f"A dog runs {once}."
    assert "repeats" not in found.flags


def test_a_name_that_replaces_real_words_is_flagged(tokenizer):
    script = {"Angela Merkel": "a woman", "Dort sitzt *.": "There sits a."}
    found = best(tokenizer, "Dort sitzt Angela Merkel.", "There sits a woman.", script=script)
    assert (found.text, found.flags) == ("There sits a Angela Merkel.", ["unsure"])


@pytest.mark.parametrize("number", ["47", "-47"])
def test_a_number_that_the_model_always_drops_is_put_in_and_flagged(tokenizer, number):
    script = {"Ein Kind.*": "A child has dogs."}
    found = best(tokenizer, f"Ein Kind hat {number} Hunde.", "A child has dogs.", script=script)
    assert number in found.text.rstrip(".").split()
    assert found.flags == ["unsure"]


def test_a_name_is_never_put_inside_a_word(tokenizer):
    script = {".*": "L'avis d'une femme."}
    found = best(tokenizer, "Ein Ball von Angela Merkel.", script[".*"], script=script)
    assert "Angela Merkel" in found.text
    assert {"L'avis", "d'une"} <= set(found.text.split())


@pytest.mark.parametrize("mark", ["\u200e", "\u200f", "\u2066", "\u202c"])
def test_the_model_sees_no_mark_of_direction(tokenizer, mark):
    translator = scripted(tokenizer, {"Ein Hund rennt.": "A dog runs."}, CORPUS)
    assert translator.translate([f"Ein {mark}Hund{mark} rennt."]) == ["A dog runs."]


def test_a_lone_letter_is_copied_and_a_key_is_also_flagged(tokenizer):
    translator = scripted(tokenizer, {".*": "Noise."}, CORPUS)
    found = [best for (best,) in translator.n_best(["a", "(B)", "button.save"], 1)]
    assert [(each.text, each.flags) for each in found] == [
        ("a", []),
        ("(B)", []),
        ("button.save", ["untranslated"]),
    ]


def test_a_changed_token_that_may_be_code_is_flagged(tokenizer):
    assert "unsure" in best(tokenizer, "Ein Hund/Kind rennt.", "A dog or child runs.").flags


@pytest.mark.parametrize(
    ("literal", "flags"), [("HundBank", ["unsure"]), ("<Hund>", ["unsure"]), ("--hund", [])]
)
def test_a_forced_copy_that_may_be_prose_is_flagged(tokenizer, literal, flags):
    script = {r"Ein (\d+) rennt.": r"A \1 runs.", "Ein.*": "A runs."}
    found = best(tokenizer, f"Ein {literal} rennt.", "A runs.", script=script)
    assert literal in found.text
    assert found.flags == flags


def test_a_spelt_line_break_is_no_part_of_the_words_around_it(tokenizer):
    translator = scripted(tokenizer, {"Ein Hund rennt.": "A dog runs."}, CORPUS)
    line = r"Ein Hund rennt.\nEin Hund rennt.\n"
    assert translator.translate([line]) == [r"A dog runs.\nA dog runs.\n"]


@pytest.mark.parametrize(
    ("number", "garbled", "mended"),
    [("81.500", "81, 500", "81,500"), ("9,5", "9h5", "9.5"), ("3,8", "38", "3.8")],
)
def test_a_number_with_the_wrong_separators_is_respelt(tokenizer, number, garbled, mended):
    found = best(tokenizer, f"Ein Kind hat {number} Hunde.", f"A child has {garbled} dogs.")
    assert (found.text, found.flags) == (f"A child has {mended} dogs.", [])


def test_a_time_that_is_put_back_keeps_its_point(tokenizer):
    script = {"A dog runs at 6.30 am.": "Ein Hund rennt um 8 Uhr."}
    translator = scripted(tokenizer, script, source_lang="en", target_lang="de")
    assert "6.30" in translator.translate(list(script))[0]


@pytest.mark.parametrize(
    ("answer", "mended"),
    [
        ("There sits angela Merkel.", "There sits Angela Merkel."),
        ("There sits Merkel, Angela.", "There sits Merkel, Angela."),
    ],
)
def test_a_name_in_another_case_or_order_is_not_written_twice(tokenizer, answer, mended):
    found = best(tokenizer, "Dort sitzt Angela Merkel.", answer)
    assert (found.text, found.flags) == (mended, [])


def test_a_first_word_is_no_part_of_a_name_for_its_capital_alone(tokenizer):
    corpus = CORPUS + 3 * [("In einer Bank.", "In a bench."), ("Hunde in Bank.", "Dogs.")] * 2
    corpus += [("Ein Hund, In Garten.", "A dog, In garden.")]
    found = best(tokenizer, "In Xylqzvw rennt ein Hund.", "A dog runs at Xylqzvw.", corpus)
    assert found.text == "A dog runs at Xylqzvw."


def test_a_double_is_flagged_although_an_article_recurs_in_the_source(tokenizer):
    source = "Dort hat ein Kind und ein Mann Hunde."
    assert best(tokenizer, source, "A child and a man have dogs dogs.").flags == ["repeats"]


@pytest.mark.parametrize(
    ("greedy", "is_taken"),
    [("A woman sits on a bench and a dog runs.", True), ("A woman woman sits on a bench.", False)],
)
def test_a_translation_that_stops_early_gives_way_to_a_whole_one(tokenizer, greedy, is_taken):
    source = "Eine Frau sitzt auf einer Bank und ein Hund rennt."
    answers = {4: "A woman.", 1: greedy}
    found = best(tokenizer, source, answers)
    assert (found.text, found.flags) == ((greedy, []) if is_taken else ("A woman.", ["length"]))
    assert best(tokenizer, source, answers, protect=False).text == "A woman."


@pytest.mark.parametrize(
    ("answer", "expected"),
    [('"Eine woman sits."', "„A woman sits.“"), ('"A woman sits."', '"A woman sits."')],
)
def test_a_word_copied_after_a_quotation_mark_is_translated_without_it(tokenizer, answer, expected):
    script = {"Eine Frau sitzt.": "A woman sits.", ".Eine Frau sitzt..": answer}
    assert scripted(tokenizer, script, CORPUS).translate(["„Eine Frau sitzt.“"]) == [expected]


def test_a_lone_tag_is_not_put_inside_a_word(tokenizer):
    script = {"Ein Hund +rennt.": "Hund's-rennt.", "Ein Hund ?": "Hund"}
    assert (
        "Hund's-rennt" in scripted(tokenizer, script, CORPUS).translate(["Ein Hund <x/> rennt."])[0]
    )
