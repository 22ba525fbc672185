import json
import subprocess
from pathlib import Path

import pytest

from nmt.documents.po_catalogue import quoted
from nmt.translation.documents import DocumentJob
from nmt.translation.memory import Memory
from tests.documents.test_merging import EN, unit
from tests.documents.test_xliff import ONE
from tests.documents.translating import finished, job_for, translated
from tests.programs import program


def entry(source, flag="java-format"):
    return f'{EN}#, {flag}\nmsgid {quoted(source)}\nmsgstr ""\n'


@pytest.mark.parametrize(
    ("source", "line", "translation", "written"),
    [
        ("Datei ''{0}'' fehlt.", "Datei '{0}' fehlt.", "No file '{0}'.", "No file ''{0}''."),
        ("Hut der Frau {0}", "Hut der Frau {0}", "The woman's {0}", "The woman''s {0}"),
        ("'{'Von'}' {0}", "{#0}Von{#1} {0}", "{#0}a{#1}'s {0}", "'{'a'}'''s {0}"),
        ("Nimm '{0}' für {0}", "Nimm {#0} für {0}", "{0}'s {#0}", "{0}''s '{0}'"),
        ("Um {0,time,H 'h'}", "Um {0,time,H 'h'}", "It's {0,time,H 'h'}", "It''s {0,time,H 'h'}"),
        ("Gibt's {0}?", "Gibt's {#0}?", "Any {#0}?", "Any '{0}'?"),
    ],
)
def test_java_s_quoting_is_hidden_and_put_back(source, line, translation, written):
    result = translated("a.po", entry(source), {line: translation})
    assert result.endswith(f'msgstr "{written}"\n')
    assert ("should be doubled" in result) == ("Gibt's" in source)
    Path("a.po").write_text(result)
    subprocess.run([program("msgfmt"), "--check-format", "--use-fuzzy", "a.po"], check=True)


def test_the_text_of_a_java_choice_is_flagged():
    source = "Es gibt {0,choice,0#keine|1#eine|1<{0} Dateien}."
    assert "choice,…} is not translated" in translated("a.po", entry(source), str)


@pytest.mark.parametrize(
    ("target", "is_used"), [("l''image {0}", True), ("l'image {0}", False), ("{0} d'ici", False)]
)
def test_a_memory_s_match_must_be_quoted_rightly(target, is_used):
    document = job_for("a.po", entry("Bild {0}")).document
    job = DocumentJob(document, "de", Memory({"a.tsv": [("Bild {0}", target)]}))
    assert (target in finished(job, str).decode()) == is_used


@pytest.mark.parametrize(
    ("name", "content", "translation", "written"),
    [
        ("a.po", entry("Von {0}", "python-brace-format"), "It's d'{0}", "It's d'{0}"),
        ("a.po", entry("Von {0}", "icu-message-format"), "It's d'{0}", "It's d’{0}"),
        ("a.arb", json.dumps({"a": "Von {name}"}), "By '{name}'", "By ‘{name}’"),
        ("a.json", json.dumps({"a": "Von '{name}'"}), "By '{name}'", "By '{name}'"),
        ("a.json", json.dumps({"a": "Von {{name}}"}), "d'{{name}}", "d'{{name}}"),
        (
            "a.xlf",
            ONE.format(unit(1, "Von {0}")).replace("<file", '<file original="a.properties"'),
            "It's {0}",
            "It''s {0}",
        ),
    ],
    ids=range(6),
)
def test_an_apostrophe_switches_no_argument_off(name, content, translation, written):
    assert written in translated(name, content, lambda _: translation)
