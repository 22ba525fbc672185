"""JSON and Android strings."""

import pytest

from nmt import UserError
from tests.documents.translating import finished, job_for, translated


def dog(line):
    return line.replace("Hund", "dog")


def resources(content):
    return f'<resources xmlns:xliff="urn:x">{content}</resources>\n'


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{\r\n\t"Hund" : "@",\r\n\t"a": {"b": ["@", 1.50, null]}, "a": " @\\n"\r\n}',
        '{"a": {"message": "@ $1", "description": "Hund"}, "b": {"description": "@"}}',
        '{"a": "\\"@\\" \\u00fc $t(Hund)", "$schema": "Hund"}',
    ],
)
def test_only_the_messages_of_json_change(text):
    assert translated("a.json", text.replace("@", "Hund"), dog) == text.replace("@", "dog")


def test_arb_keeps_its_notes_and_gets_its_language():
    text = '{{"@@locale": "{}", "a": "{}", "@a": {{"description": "Hund"}}}}'
    assert translated("a.json", text.format("de", "Hund"), dog) == text.format("en", "dog")


def test_a_message_that_loses_a_placeholder_keeps_its_source():
    job = job_for("a.json", given := b'{"a": "Hund {{name}}"}')
    assert finished(job, lambda _: "dog") == given and job.counts["failed"] == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": "b"}\n{"a": "b"}', "line 2, cannot be read as JSON"),
        ("[" * 300 + "]" * 300, "limit of 256 levels"),
        ("[" * 100_000, "limit of 256 levels"),
        ('["\\ud800 a"]', "surrogate"),
        ('["Tür"]'.encode("cp1252"), "line 1, is not text in utf-8.*--encoding"),
        ('["Hund"]'.encode("utf-16-le"), "is not text in utf-8"),
    ],
    ids=range(6),
)
def test_other_json_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        job_for("a.json", text)


@pytest.mark.parametrize(
    ("given", "line", "translation", "written"),
    [
        ("Frau", "Frau", 'woman\'s "a" \\ & <', 'woman\\\'s \\"a\\" \\\\ &amp; &lt;'),
        ("\n  Ein\n  Hund\\u0020", "Ein Hund", "@dog", "\\@dog\\u0020"),
        ('"Gibt\'s  das?"\\nJa', "Gibt's  das?\nJa", "Is  it?\nYes", "Is \\u0020it?\\nYes"),
        ("\\ud83d\\ude00 Hund", "😀 Hund", "😀 dog", "😀 dog"),
        (
            'Ein <b>Hund</b> <xliff:g id="n">Rex</xliff:g>',
            "Ein <x1>Hund</x1> {x2}",
            "{x2} the <x1>dog</x1>",
            '<xliff:g id="n">Rex</xliff:g> the <b>dog</b>',
        ),
        ("<![CDATA[<b>Hund</b>]]>", "<b>Hund</b>", "<b>dog's</b>", "<![CDATA[<b>dog\\'s</b>]]>"),
    ],
)
def test_android_strings_are_read_and_written_with_their_escapes(given, line, translation, written):
    string = resources('<string name="a">{}</string>')
    assert translated("a.xml", string.format(given), {line: translation}) == string.format(written)


def test_android_references_and_excluded_strings_stay():
    given = resources(
        '<!-- Hund --><string name="a" translatable="false">Hund</string><color>Hund</color>'
        '<string-array name="c"><item>@string/Hund</item><item>{}</item></string-array>'
    )
    assert translated("a.xml", given.format("Hund"), dog) == given.format("dog")


def test_android_plurals_get_the_target_s_forms_with_a_flag():
    def plurals(word, *quantities):
        items = (f'\n  <item quantity="{each}">%d {word}</item>' for each in quantities)
        return resources(f'<plurals name="a">{"".join(items)}\n</plurals>')

    job = job_for("a.xml", plurals("Hund", "one", "other"), ("de", "pl"))
    assert finished(job, dog).decode() == plurals("dog", "one", "few", "many", "other")
    assert job.counts["flagged"] == 2


@pytest.mark.parametrize(("limit", "flagged"), [(2, 1), (3, 0), ("NONE", 0)])
def test_android_s_limit_on_characters_is_checked(limit, flagged):
    job = job_for("a.xml", resources(f"<!-- [CHAR LIMIT={limit}] --><string>Hund</string>"))
    assert b"dog" in finished(job, dog) and job.counts["flagged"] == flagged
