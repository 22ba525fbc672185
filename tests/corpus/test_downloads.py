import hashlib
import os
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from nmt.corpus.downloads import network
from nmt.corpus.downloads.iwslt14 import read_test_pairs
from nmt.job.compose import compose_request
from nmt.job.preparation import find_files
from nmt.system.errors import RunError, UserError
from nmt.system.text_file import TextFile
from nmt.text.moses import lowercase_tokenized
from tests.helpers import ROOT
from tests.loopback_hub import (
    AWKWARD_ROWS,
    COMMIT,
    FIRST_SOURCE,
    PARQUET_COMMIT,
    SIZES,
    TOKEN,
    iwslt14_archive,
    rows,
)

DE_EN = ["data.source_lang=de", "data.target_lang=en"]
ANY_IWSLT14 = ["data=iwslt14_de_en", "data.archive_sha256=null"]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(network, "RETRY_PAUSES", (0, 0))


def splits(*overrides):
    data = compose_request(overrides).settings.data
    with find_files(data) as files:
        return {
            split: [pair for corpus in corpora for pair in corpus.pairs(print)]
            for split, corpora in files.directions[0].corpora.items()
        }


def test_wmt_rows_stay_aligned_and_the_cache_serves_both_directions_offline(hub):
    found = splits("data=wmt14_en_de")
    assert found["train"] == [
        (row["en"].replace("\n", " "), row["de"]) for row in rows("train", "de")
    ]
    assert (len(found["valid"]), len(found["test"])) == (SIZES["validation"], SIZES["test"])
    assert not [path for path in hub.requests if "resolve" in path and "fr-en" in path]
    hub.requests.clear()
    assert splits("data=wmt14_en_de", *DE_EN)["test"] == [pair[::-1] for pair in found["test"]]
    assert not hub.requests


def test_any_set_works_by_its_id_and_survives_a_broken_download(hub):
    hub.downloads_to_break = 1
    assert (
        len(splits("data.hub=wmt/wmt17", "data.source_lang=en", "data.target_lang=zh")["train"])
        == 200
    )
    assert hub.downloads_to_break == 0


def test_a_partial_local_copy_needs_no_hub(hub):
    for name, content in hub.repositories["wmt/wmt14", COMMIT].items():
        if name.startswith(("de-en", "README")):
            Path("copy", name).parent.mkdir(parents=True, exist_ok=True)
            Path("copy", name).write_bytes(content)
    overrides = ["experiment=wmt14_en_de_base", "data.hub=copy"]
    assert len(splits(*overrides)["train"]) == SIZES["train"]
    assert compose_request(overrides).settings.score.published_bleu == 27.3
    assert not hub.requests


@pytest.mark.slow
def test_iwslt17_comes_from_its_pinned_commit_with_entities_decoded(hub):
    assert splits("data=iwslt17_de_en")["test"][0] == (FIRST_SOURCE, "He laughs & sings today.")
    assert not [path for path in hub.requests if "convert" in path]


@pytest.mark.parametrize("preset", ["iwslt17_de_en", "iwslt17_zh_en"])
def test_iwslt17_is_pinned(preset):
    assert compose_request([f"data={preset}"]).settings.data.hub_revision == PARQUET_COMMIT


@pytest.mark.slow
@pytest.mark.parametrize("files", [[], ["data.hub_files={split}.jsonl"]])
def test_missing_splits_are_held_out(hub, nmt, files):
    assert "held out: test" in nmt("prepare", "data.hub=someone/train-only", *files, *DE_EN).err


@pytest.mark.slow
def test_a_failure_at_any_request_never_gives_another_corpus(hub):
    command = [sys.executable, "-m", "tests.corpus.failing_downloads", "data=iwslt17_de_en"]
    outcomes = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert set(outcomes) <= {"right", "refused"}
    assert outcomes.count("right") > 15


@pytest.mark.slow
def test_a_hub_that_keeps_failing_is_status_1_with_its_answer(hub, nmt, monkeypatch):
    monkeypatch.setattr(network, "RETRY_PAUSES", (0,))
    hub.failure = lambda number: 501  # which the client does not retry by itself
    assert "HTTP status 501" in nmt("prepare", "data=multi30k_de_en", status=1).err


@pytest.mark.slow
def test_a_gated_set_needs_its_token(hub, nmt, monkeypatch):
    assert "HF_TOKEN" in nmt("prepare", "data.hub=someone/gated", *DE_EN, status=2).err
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert len(splits("data.hub=someone/gated", *DE_EN)["valid"]) == SIZES["validation"]


@pytest.mark.slow
def test_a_table_gives_the_pairs_of_the_same_local_file(hub):
    Path("train.tsv").write_bytes(hub.repositories["someone/table", COMMIT]["train.tsv"])
    found = splits("data.hub=someone/table", *DE_EN)
    assert found == splits("data.train=train.tsv", *DE_EN)
    assert found["train"] == [tuple(row.split("\t")) for row in AWKWARD_ROWS]


@pytest.mark.slow
def test_a_zipped_table_is_ours_to_read_and_its_order_is_not_kept_for_the_other_direction(hub):
    Path("copy").mkdir()
    with zipfile.ZipFile("copy/train.zip", "w") as archive:
        archive.writestr("train.tsv", "\n".join(AWKWARD_ROWS))
    for languages in (DE_EN, ["data.source_lang=en", "data.target_lang=de"]):
        found = splits("data.hub=copy", *languages)["train"]
        assert found == [tuple(row.split("\t")) for row in AWKWARD_ROWS]


@pytest.mark.slow
def test_other_names_for_splits_and_columns(hub, nmt):
    command = "prepare", "data.hub=someone/odd-names", *DE_EN
    assert "data.column_langs" in nmt(*command, status=2).err
    assert not [path for path in hub.requests if path.endswith(".jsonl") and "resolve" in path]
    report = nmt(*command, "data.column_langs=[en,de]").err
    assert all(text in report for text in ("en: val a", "en: devtest a", "not used: extra"))
    found = splits("data.hub=someone/indonesian", "data.source_lang=id", "data.target_lang=en")
    assert found["train"][0][0] == FIRST_SOURCE


@pytest.mark.slow
def test_the_connection_check_uses_the_clients_proxy(hub, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("ALL_PROXY", hub.url)
        assert len(splits("data.hub=someone/train-only", *DE_EN)["train"]) == SIZES["train"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["data.hub=nobody/nothing"], "nobody/nothing"),
        (["data.hub=./absent/copy"], "neither a folder nor an id"),
        (["data.hub=wmt/wmt14", "data.hub_config=en-de"], "de-en"),
        (["data.hub=wmt/wmt14", "data.source_lang=it"], "one of: cs-en, de-en, fr-en"),
        (["data.hub=bentrevett/multi30k", "data.source_lang=fr"], "no columns for fr and"),
        (["data.hub=IWSLT/iwslt2017"], "data.hub_revision"),
    ],
)
def test_a_wrong_data_set_is_refused(hub, nmt, overrides, message):
    assert message in nmt("prepare", *DE_EN, *overrides, status=2).err


@pytest.mark.parametrize("is_listening", [False, True])
def test_a_hub_that_refuses_or_never_answers_is_an_error(hub, nmt, monkeypatch, is_listening):
    monkeypatch.setattr(network, "REACH_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if is_listening:
            silent.listen()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        refusal = nmt("train", "experiment=wmt14_en_de_base", status=2).err
    assert "cannot reach" in refusal
    assert "data.hub=FOLDER" in refusal
    assert not Path("runs").exists()


def test_iwslt14_is_filtered_and_every_23rd_pair_is_held_out(hub):
    good = [(f"Das ist Satz {n}.", f"This is sentence {n}.") for n in range(1, 51)]
    bad = [("Ja.", "Yes, of course it is."), ("Wort " * 176, "word " * 176), ("", "")]
    hub.archive = iwslt14_archive([good[0], *bad, *good[1:]])
    hub.downloads_to_break = 2
    found = splits(*ANY_IWSLT14, f"data.archive={hub.url}/de-en.tgz")
    assert found["valid"] == [good[22], good[45]]
    assert found["train"] == [pair for pair in good if pair not in found["valid"]]
    assert len(found["test"]) == 5
    Path("copy.tgz").write_bytes(hub.archive)
    assert splits(*ANY_IWSLT14, "data.archive=copy.tgz") == found


@pytest.mark.parametrize("is_local", [False, True])
def test_an_archive_with_another_checksum_is_refused_even_after_it_was_let_in(hub, is_local):
    Path("copy.tgz").write_bytes(hub.archive)
    place = "data.archive=copy.tgz" if is_local else f"data.archive={hub.url}/de-en.tgz"
    checksum = hashlib.sha256(hub.archive).hexdigest()
    assert splits(*ANY_IWSLT14, place)["train"]
    assert splits("data=iwslt14_de_en", place, f"data.archive_sha256={checksum}")["train"]
    with pytest.raises(UserError, match=f"{checksum}.*data.archive_sha256=null"):
        splits("data=iwslt14_de_en", place)


def test_an_archive_that_is_missing_damaged_or_never_whole_is_an_error(hub):
    Path("cut.tgz").write_bytes(hub.archive[:300])
    for place in ("cut.tgz", "absent.tgz", f"{hub.url}/datasets/a/b/resolve/main/absent.tgz"):
        with pytest.raises(UserError, match=r"data\.archive"):
            splits(*ANY_IWSLT14, f"data.archive={place}")
    hub.downloads_to_break = 99
    with pytest.raises(RunError, match="failed to download"):
        splits("data=iwslt14_de_en", f"data.archive={hub.url}/de-en.tgz")


@pytest.mark.slow
def test_the_iwslt14_test_set_is_the_usual_one(corpora):
    folder = corpora / "iwslt14"
    pairs = read_test_pairs(
        {path.name: path.read_bytes() for path in folder.glob("*.xml")}, ["de", "en"]
    )
    same = [
        sum(
            lowercase_tokenized(pair[side], language) == usual
            for pair, usual in zip(
                pairs, TextFile(folder / f"prepared-test.{language}.gz"), strict=True
            )
        )
        for side, language in enumerate(["de", "en"])
    ]
    assert (len(pairs), *same) == (6750, 6734, 6735)
