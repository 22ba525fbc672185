from pathlib import Path

import pytest

from nmt import UserError
from nmt.system.text_file import TextFile
from nmt.translation.memory import Memory
from nmt.translation.terms.glossary import Glossary

HEADER = 'msgid ""\nmsgstr "Language: {}\\n"\n\n'
ENTRY = 'msgctxt "{}"\nmsgid "Open"\nmsgstr "{}"\n\n'
PO = HEADER.format("de") + ENTRY.format("verb", "Öffnen") + ENTRY.format("state", "Offen")
UNIT = '<trans-unit resname="{}"><source>Open</source><target>{}</target></trans-unit>'
XLIFF = (
    '<xliff version="1.2"><file source-language="en" target-language="de"><body>'
    f"{UNIT.format('verb', 'Öffnen')}{UNIT.format('state', 'Offen')}</body></file></xliff>"
)


def memory_of(files, encoding="utf-8"):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding=encoding)
    names = dict.fromkeys(name.partition("/")[0] for name in files)
    return Memory.read(map(TextFile, names), "en", "de")


def looked_up(memory, context=None):
    match = memory.get("Open", context)
    return match.text, [flag.reason for flag in match.flags]


@pytest.mark.parametrize("files", [{"a.po": PO}, {"a.xlf": XLIFF}])
def test_the_same_context_is_used_without_a_flag(files):
    memory = memory_of(files)
    assert looked_up(memory, "state") == ("Offen", [])
    assert looked_up(memory, "verb") == ("Öffnen", [])
    assert looked_up(memory) == ("Öffnen", ["The memory also has “Offen”."])
    assert looked_up(memory, "sky") == looked_up(memory)


def test_another_context_comes_after_later_memories_and_is_flagged():
    verb = {"a.po": HEADER.format("de") + ENTRY.format("verb", "Öffnen")}
    assert "another context, “verb”" in looked_up(memory_of(verb), "state")[1][0]
    assert looked_up(memory_of(verb | {"b.po": PO}), "state") == ("Offen", [])
    assert looked_up(memory_of({"first.tsv": "Open\tAuf", "b.po": PO}), "state") == ("Auf", [])


def tuv(text, date="", language="de"):
    return f'<tuv lang="{language}" {date}><seg>{text}</seg></tuv>'


def tu(targets, date=""):
    return f"<tu {date}>{tuv('Open', language='en')}{targets}</tu>"


MADE = 'creationdate="20200101T000000Z"'
CHANGED = 'changedate="20230101T000000Z"'


@pytest.mark.parametrize(
    "units",
    [
        tu(tuv("alt"), MADE) + tu(tuv("neu"), CHANGED),
        tu(tuv("neu"), CHANGED) + tu(tuv("alt"), MADE),
        tu(tuv("alt"), 'creationdate="2021-01-01T00:00:00Z"') + tu(tuv("neu", CHANGED), MADE),
        tu(tuv("alt")) + tu(tuv("neu"), MADE),
        tu(tuv("alt", MADE) + tuv("neu", CHANGED)),
        tu(tuv("neu")) + tu(tuv("alt")),
    ],
)
def test_the_latest_date_is_used(units):
    memory = memory_of({"a.tmx": f"<tmx>{units}</tmx>"})
    assert looked_up(memory) == ("neu", ["The memory also has “alt”."])


def test_a_memory_and_a_glossary_use_the_closest_variant_of_a_file():
    units = tu(tuv("Swiss", language="de-CH")) + tu(tuv("Auf"))
    assert looked_up(memory_of({"a.tmx": f"<tmx>{units}</tmx>"})) == ("Auf", [])
    (term,) = Glossary.read([TextFile("a.tmx")], "en", "de").terms_in("Open")
    assert term.translation == "Auf"


def test_only_the_closest_variant_of_a_folder_is_used():
    def folder(name, *codes):
        texts = (HEADER.format(code) + ENTRY.format("", code) for code in codes)
        return {f"{name}/{number}.po": text for number, text in enumerate(texts)}

    assert looked_up(memory_of(folder("one", "de_CH", "de"))) == ("de", [])
    with pytest.raises(UserError, match=r"de-AT, de-CH\. Name only"):
        memory_of(folder("two", "de_CH", "de_AT"))


@pytest.mark.parametrize(
    ("name", "text", "warning"),
    [
        ("a.tsv", "Open\tAuf\nOff\tAus\nA\tB\tC\n", "Skipped 1 in a.tsv, the first at line 3"),
        ("a.csv", "en,de\nOpen,Auf\nOff,\n", "empty side, which are skipped: 1, such as Off"),
        ("a.tmx", f"<tmx>{tu(tuv('Auf'))}{tu('')}</tmx>", "unit 2: lacks a language"),
    ],
)
def test_a_malformed_row_is_a_warning(caplog, name, text, warning):
    assert looked_up(memory_of({name: text})) == ("Auf", [])
    assert warning in caplog.text


def test_a_memory_with_swapped_columns_is_a_warning_beside_one_that_matches(caplog):
    memory = memory_of({"right.tsv": "Open\tAuf", "swapped.tsv": "Auf\tOpen"}, "utf-16")
    assert looked_up(memory) == ("Auf", [])
    memory.warn_if_unused("en")
    (warning,) = caplog.messages
    assert "swapped.tsv" in warning
    assert "first column should be en" in warning
