import shlex
import shutil
from pathlib import Path

import pytest
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from nmt.job.compose import compose_request
from nmt.job.fine_tuning import inherit_from_parent
from nmt.job.teachers import inherit_from_teachers
from nmt.store import migrations
from nmt.store.paths import file_name


@pytest.mark.parametrize(
    ("place", "name"),
    [
        ("/home/ada/secret client/train", "train"),
        ("C:\\Users\\ada\\memory.tmx", "memory.tmx"),
        ("\\\\server\\share\\ada\\train", "train"),
        ("https://ada:key@files.example.org/ada/de-en.tgz?token=key", "de-en.tgz"),
        ("wmt/wmt14", "wmt/wmt14"),
        ("bundled:demo/train", "bundled:demo/train"),
    ],
)
def test_a_place_is_named_without_its_folders(place, name):
    assert file_name(place) == name


def card(folder):
    overrides = [
        f'data.train=["{folder}a b", "{folder}it\'s"]',
        f"train.init_from={folder}parent",
        f"tokenizer.path={folder}own.model",
        "data.hub=null",
        "optim.betas=[0.9, 0.98]",
    ]
    lines = [
        f"    de-en: 1,200 pairs from {folder}a b",
        f"    fine-tuned from {folder}parent",
        f"    distilled from {folder}teacher",
        "Our own words, from /our/own/path.",
        "    " + shlex.join(["nmt", "train", *overrides]),
    ]
    return "\n".join(lines).encode() + b"\n\xff"


@pytest.mark.parametrize("folder", ["/home/ada/", "/home/o'neil/größer (1)/", ""])
def test_an_older_card_loses_its_paths_and_nothing_else(folder):
    assert migrations.card(card(folder)) == card("")


def test_a_path_in_an_older_tokenizer_reaches_no_model_that_is_made_from_it(nmt):
    shutil.copytree(Path(__file__).parents[1] / "stored/v1/run", "run")
    tokenizer = Path("run/model/tokenizer.model")
    proto = ModelProto.FromString(tokenizer.read_bytes())
    proto.trainer_spec.input.append("/home/ada/train.txt")
    tokenizer.write_bytes(proto.SerializeToString())

    nmt("average", "run", "--last", 1, "-o", "averaged")
    contents = [path.read_bytes() for path in Path("averaged").iterdir()]
    for key in ("train.init_from", "train.teacher"):
        request = compose_request([f"{key}=run", "data.train=train"])
        contents.append(inherit_from_teachers(*inherit_from_parent(request))[1].model)
    assert not any(b"/home/ada" in content for content in contents)
