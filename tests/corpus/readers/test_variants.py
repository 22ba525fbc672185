import json
from pathlib import Path

import pytest

from nmt import UserError
from nmt.corpus.finding import find_corpus
from nmt.corpus.pairs import Languages
from nmt.store.run_dir import RunDir

PO = 'msgid ""\nmsgstr "Language: {}\\n"\n\nmsgid "dog"\nmsgstr "{}"\n'
XLIFF = (
    '<xliff version="1.2"><file source-language="en" target-language="{0}"><body><trans-unit>'
    "<source>dog</source><target>{0}</target></trans-unit></body></file></xliff>"
)
UNIT = '<tu><tuv lang="en"><seg>dog</seg></tuv><tuv lang="{0}"><seg>{0}</seg></tuv></tu>'


def written(form, codes):
    """A corpus in which each variant translates `dog` as its own code."""
    records = (json.dumps({"en": "dog", code: code}) for code in codes)
    rows = "".join(f"en\t{code}\tdog\t{code}\n" for code in codes)
    files = {
        "po": {f"all/app{n}.po": PO.format(code, code) for n, code in enumerate(codes)},
        "po by name": {f"all/{code}.po": PO.format(code[:2], code) for code in codes},
        "po by folder": {f"all/{code}/LC_MESSAGES/a.po": PO.format("", code) for code in codes},
        "xliff": {f"all/{n}.xlf": XLIFF.format(code) for n, code in enumerate(codes)},
        "tmx": {"all.tmx": f"<tmx>{''.join(map(UNIT.format, codes))}</tmx>"},
        "jsonl": {"all.jsonl": "\n".join(records)},
        "rows": {"all.tsv": f"source_lang\ttarget_lang\tsource\ttarget\n{rows}"},
    }[form]
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8")
    return path.partition("/")[0]


def pairs_of(name, languages, notes=None):
    corpus = find_corpus(name, "data.train", languages, "utf-8", Path())
    notes = [] if notes is None else notes
    return list(corpus.pairs(lambda reason, *_: notes.append(reason)))


FORMS = ["po", "po by name", "po by folder", "xliff", "tmx", "jsonl", "rows"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("code", "codes", "closest"),
    [("pt-BR", ["pt", "pt_BR"], "pt_BR"), ("de", ["de_CH", "de"], "de")],
)
def test_only_the_closest_variant_is_read_in_either_direction(form, code, codes, closest):
    name = written(form, codes)
    notes = []
    assert pairs_of(name, Languages("en", code), notes) == [("dog", closest)]
    assert any("are left out" in note and note.endswith(": 1") for note in notes)
    if form != "po by folder":  # without a header, msgids are taken as the source language
        assert pairs_of(name, Languages(code, "en")) == [(closest, "dog")]
    assert len(pairs_of(name, Languages("en", code, merge_variants=True))) == 2


@pytest.mark.parametrize("form", FORMS)
def test_a_code_that_fits_two_scripts_is_refused(form):
    name = written(form, ["zh_CN", "zh_TW"])
    with pytest.raises(UserError, match=r"zh.CN, zh.TW"):
        pairs_of(name, Languages("en", "zh"))
    assert pairs_of(name, Languages("en", "zh-Hant")) == [("dog", "zh_TW")]


@pytest.mark.parametrize("form", ["po", "xliff", "tmx"])
@pytest.mark.parametrize(
    ("code", "same", "other"),
    [
        ("de", ["de_DE", "de"], "de_CH"),
        ("pt-PT", ["pt", "pt_PT"], "pt_BR"),
        ("sv", ["sv", "sv_SE"], "sv_FI"),
    ],
)
def test_two_spellings_of_one_variant_are_both_read(form, code, same, other):
    found = pairs_of(written(form, [*same, other]), Languages("en", code))
    assert [target for _, target in found] == same


def test_a_code_that_fits_two_regions_of_a_folder_is_refused():
    with pytest.raises(UserError, match=r"pt-BR, pt-PT.*data\.merge_variants"):
        pairs_of(written("po", ["pt_BR", "pt_PT", "fr"]), Languages("en", "pt"))


@pytest.mark.parametrize("form", FORMS[:3])
@pytest.mark.parametrize(("code", "closest"), [("sr", "sr"), ("sr-Latn", "sr@latin")])
def test_a_modifier_names_a_script(form, code, closest):
    name = written(form, ["sr", "sr@latin", "sr@ijekavian", "fr"])
    assert pairs_of(name, Languages("en", code)) == [("dog", closest)]


def test_a_run_that_was_stored_without_the_setting_reads_every_variant():
    Path("config.yaml").write_text("format_version: 1\ndata: {source_lang: en, target_lang: sr}")
    languages = Languages.of(RunDir(Path()).read_settings().data)
    found = pairs_of(written("po", ["sr@latin", "sr_RS", "sr"]), languages)
    assert [target for _, target in found] == ["sr@latin", "sr_RS", "sr"]
