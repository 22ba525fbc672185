import json

import pytest

from nmt.text.icu import Message
from tests.documents.test_merging import unit
from tests.documents.test_messages import resources
from tests.documents.test_xliff import ONE
from tests.documents.translating import finished, job_for

FORMS = {"a_one": "{{count}} Hund", "a_other": "{{count}} Hunde"}


def outcome(name, content, language):
    job = job_for(name, content, ("de", language))
    result = finished(job, lambda line: line.replace("Hund", "pies")).decode()
    return result, " ".join(line.reasons for line in job.flagged.worst_first())


@pytest.mark.parametrize("indent", [None, 2])
def test_i18next_gets_the_keys_of_the_target_language(indent):
    result, reasons = outcome("a.json", json.dumps({"x": FORMS}, indent=indent), "pl")
    added = dict.fromkeys(["a_few", "a_many", "a_other"], "{{count}} piese")
    assert result == json.dumps({"x": {"a_one": "{{count}} pies", **added}}, indent=indent)
    assert reasons.count("more plural forms") == 2


@pytest.mark.parametrize(
    ("given", "language", "added"),
    [
        (FORMS, "ar", "a_zero a_two a_few a_many"),
        (FORMS, "en", ""),
        (FORMS | {"a_few": "Hund"}, "pl", "a_many"),
        ({"a_other": "{{count}} Hund"}, "en", "a_one"),
        ({"a_ordinal_other": "{{count}}. Hund"}, "sv", "a_ordinal_one"),
        ({"one": "%{count} Hund", "other": "%{count} Hunde"}, "cs", "few"),
        ({"a": "{{count}} Hund", "a_plural": "{{count}} Hunde"}, "pl", "a_0 a_1 a_2"),
        ({"sex_male": "Mann", "sex_other": "Divers"}, "pl", ""),
        ({"one": "Eins", "other": "Sonst", "none": "Nichts"}, "pl", ""),
    ],
)
def test_only_the_lacking_forms_of_a_plural_are_added(given, language, added):
    result, reasons = outcome("a.json", json.dumps(given), language)
    assert [key for key in json.loads(result) if key not in given] == added.split()
    assert bool(reasons) == bool(added)


GETTEXT = '<group restype="x-gettext-plurals">{}</group>'
ITEMS = '<item quantity="one">ONE</item><item quantity="other">%d Hunde</item>'
FILES = [
    ("a.po", 'msgid "ONE"\nmsgid_plural "%d Hunde"\nmsgstr[0] ""\nmsgstr[1] ""\n'),
    ("a.xml", resources(f"<plurals>{ITEMS}</plurals>")),
    ("a.json", '{"a_one": "ONE", "a_other": "%d Hunde"}'),
    ("a.xlf", ONE.format(GETTEXT.format(unit("a[0]", "ONE") + unit("a[1]", "%d Hunde")))),
    ("a.xlf", ONE.format(unit("a|==|plural.one", "ONE") + unit("a|==|plural.other", "%d Hunde"))),
]


@pytest.mark.parametrize(("name", "content"), FILES, ids=range(len(FILES)))
@pytest.mark.parametrize(("language", "number"), [("ru", 21), ("fr", 0), ("pl", None)])
def test_a_singular_without_its_number_is_flagged_if_it_serves_more(
    name, content, language, number
):
    reasons = outcome(name, content.replace("ONE", "Ein Hund"), language)[1]
    assert f"form of 1 for {number} too" in reasons if number is not None else "of 1" not in reasons
    assert "form of 1" not in outcome(name, content.replace("ONE", "%d Hund"), language)[1]


@pytest.mark.parametrize(
    ("branches", "language", "is_flagged"),
    [
        ("one {Ein Hund}", "ru", True),
        ("one {Ein Hund für {name}}", "fr", True),
        ("=0 {Keiner} one {Ein Hund}", "fr", False),
        ("=1 {Ein Hund}", "ru", False),
        ("one {{n, number} Hund}", "ru", False),
        ("one {# Hund}", "ru", False),
    ],
)
def test_the_same_holds_in_an_icu_message(branches, language, is_flagged):
    doubts = Message(f"{{n, plural, {branches} other {{# Hunde}}}}").doubts(language)
    assert any("form of 1" in doubt for doubt in doubts) == is_flagged
