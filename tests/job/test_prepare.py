import json
import os
import re
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from nmt.corpus.finding import find_corpus
from nmt.corpus.pairs import Languages
from nmt.job.compose import compose_request
from nmt.job.preparation import find_files, prepare_corpus
from tests.helpers import demo_lines, write_sides

LANGUAGES = ["data.source_lang=de", "data.target_lang=en"]
SOURCES = demo_lines("train.de", 100)
TARGETS = demo_lines("train.en", 100)


def prepared(*overrides):
    settings = compose_request([*LANGUAGES, *overrides]).settings
    with find_files(settings.data) as files:
        return prepare_corpus(files, settings)


def test_the_store_holds_the_text_and_the_held_out_sets_hold_the_rest():
    write_sides("one", SOURCES[:40], TARGETS[:40])
    write_sides("two", SOURCES[40:], TARGETS[40:])
    corpus = prepared("data.train=[one,two]")
    pairs = [
        tuple(
            corpus.tokenizer.decode(side.take([index])[0].tolist())
            for side in (corpus.train.source, corpus.train.target)
        )
        for index in range(len(corpus.train))
    ]
    assert len(pairs) == 90
    pairs += corpus.text.evaluation_pairs("valid") + corpus.text.evaluation_pairs("test")
    assert sorted(pairs) == sorted(zip(SOURCES, TARGETS, strict=True))


def test_splits_and_tokenizer_depend_on_neither_the_seed_nor_the_cache():
    write_sides("train", SOURCES, TARGETS)
    first, second = (
        prepared("data.train=train", f"seed={n}", f"data.cache_dir={n}") for n in (1, 2)
    )
    assert first.tokenizer.model == second.tokenizer.model
    assert first.text.evaluation_pairs("test") == second.text.evaluation_pairs("test")


def test_each_corpus_is_read_in_its_own_languages_and_duplicates_span_them_all():
    write_sides("first", SOURCES[:60], TARGETS[:60])
    pairs = [(SOURCES[0], TARGETS[0]), *((f"l'ami {text}", text) for text in TARGETS[60:])]
    rows = "".join(f"{target}\t{source}\n" for source, target in pairs)
    Path("second.tsv").write_text(f"en\tfr\n{rows}", encoding="utf-8")
    french = find_corpus("second.tsv", "data.train", Languages("fr", "en"), "utf-8", Path())
    overrides = [*LANGUAGES, "data.train=first", "data.preprocessing=lowercase-tokenized"]
    settings = compose_request([*overrides, "data.cache_dir=cache"]).settings
    with find_files(settings.data) as files:
        prepare_corpus(files, settings)  # its cache entry must not serve the longer list
        (own,) = files.directions
        both = compose_request([*overrides, "data.train=[first,second.tsv]"]).settings
        corpora = own.corpora | {"train": [*own.corpora["train"], french]}
        own = replace(own, corpora=corpora, settings=both.data)
        text = prepare_corpus(replace(files, directions=[own]), both).text
    assert text.summary.dropped == {"duplicate": 1}
    assert text.summary.held_out == {"valid": 5, "test": 5}
    # Moses keeps the apostrophe with the article only in French.
    sources = [source for source, _ in text.training_pairs()]
    assert (
        sum(each.startswith("l&apos; ami") for each in sources) == text.summary.corpus_sizes[1] > 30
    )


def test_a_test_set_stays_untouched():
    write_sides("train", SOURCES, TARGETS)
    pairs = [("a  b", "x\xa0y\rz "), ("", "lonely"), ("a  b", "x")]
    write_sides("test", *zip(*pairs, strict=True))
    assert prepared("data.train=train", "data.test=test").text.evaluation_pairs("test") == pairs


def test_the_cache_goes_by_content(nmt):
    def is_built(prefix):
        return (
            "Reading" in nmt("prepare", f"data.train={prefix}", "data.cache_dir=c", *LANGUAGES).err
        )

    assert is_built(write_sides("train", SOURCES, TARGETS))
    assert not is_built(write_sides("moved", SOURCES, TARGETS))
    assert is_built(write_sides("train", SOURCES, [TARGETS[0].swapcase(), *TARGETS[1:]]))


def test_another_encoding_names_its_setting(nmt):
    write_sides("train", SOURCES, TARGETS)
    Path("train.de").write_text("\n".join(SOURCES), encoding="cp1252")
    refusal = nmt("prepare", "data.train=train", *LANGUAGES, status=2).err
    assert re.search(r"train\.de, line \d+.*data\.encoding", refusal)
    text = prepared("data.train=train", "data.encoding=cp1252").text
    assert {source for source, _ in text.training_pairs()} < set(SOURCES)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_corpus_may_be_a_pipe():
    os.mkfifo("pipe")
    table = "".join(f"{a}\t{b}\n" for a, b in zip(SOURCES, TARGETS, strict=True)).encode()
    threading.Thread(target=Path("pipe").write_bytes, args=[table]).start()
    assert len(prepared("data.train=pipe").train) == 90


@pytest.mark.slow
def test_chinese_is_kept_beside_english(corpora):
    corpus = prepared(
        f"data.train={corpora}/tatoeba-zh-en/train.tsv",
        "data.source_lang=zh",
        "data.column_langs=[en,zh]",
        "data.drop_overlap=false",  # many sentences have several translations
    )
    assert corpus.text.summary.read == 22_788
    assert sum(corpus.text.summary.dropped.values()) < 0.01 * 22_788


def test_all_cores_prepare_what_one_does(monkeypatch):
    write_sides("train", SOURCES + SOURCES[:9], TARGETS + TARGETS[:9])
    alone = prepared("data.train=train", "data.cache_dir=one")
    for module in ("corpus.preparation", "data.id_store"):
        monkeypatch.setattr(f"nmt.{module}.PAIRS_AT_ONCE", 7)
    together = prepared("data.train=train", "data.cache_dir=all")
    assert together.text.summary == alone.text.summary
    assert together.train.target.ids.tolist() == alone.train.target.ids.tolist()


def test_a_lower_cased_model_reads_and_writes_ordinary_text(nmt, tiny_run):
    nmt("train", *tiny_run, "data.preprocessing=lowercase-tokenized", "train.max_steps=60")
    Path("in.txt").write_text("Der Hund lacht, weil er singt.\nDER HUND LACHT , weil er singt .\n")
    first, second = nmt("translate", "runs/de-en", "-i", "in.txt").out.splitlines()
    assert first == second == first.capitalize()
    assert not re.search(" [.,?]", first)
    results = json.loads(Path("runs/de-en/results.json").read_text())
    assert results["valid"]["scoring"] == results["test"]["scoring"] == "lowercase-tokenized"


def test_a_small_corpus_shrinks_the_vocabulary_with_a_notice(nmt):
    write_sides("train", SOURCES[:20], TARGETS[:20])
    notices = nmt("prepare", "data.train=train", "tokenizer.vocab_size=32000", *LANGUAGES).err
    assert "shrunk from 32,000" in notices


def test_the_same_bytes_in_another_format_are_another_corpus():
    table = "".join(f"{a};x\t{b}\n" for a, b in zip(SOURCES, TARGETS, strict=True))
    for name in ("train.tsv", "train.csv"):
        Path(name).write_text("sep=;\n" + table, encoding="utf-8")
    as_tsv, as_csv = (prepared(f"data.train=train.{ending}").text for ending in ("tsv", "csv"))
    assert next(as_tsv.training_pairs()) != next(as_csv.training_pairs())


def test_cleaning_keeps_a_translation_memorys_distinct_pairs(corpora):
    corpus = prepared(
        f"data.train={corpora}/tico19/en-zh.tmx", "data.source_lang=en", "data.target_lang=zh"
    )
    summary = corpus.text.summary
    distinct = summary.read - summary.dropped.get("duplicate", 0)
    assert summary.read == 3071
    assert len(corpus.train) + sum(summary.held_out.values()) > 0.95 * distinct
