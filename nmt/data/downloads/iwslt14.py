"""The IWSLT14 archive, filtered and split as usual (Ranzato and others, 2016, and fairseq).

The text is kept raw. `data.preprocessing` tokenises and lower-cases it for the model.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import regex

from nmt.config.settings import DataSettings
from nmt.data.downloads.archive import archive_members
from nmt.data.downloads.stored import write_split
from nmt.data.pairs import Pair
from nmt.errors import UserError
from nmt.moses import lowercase_tokenized
from nmt.workers import chunked, parallel_map

_TEST_SETS = ("TED.dev2010", "TEDX.dev2012", "TED.tst2010", "TED.tst2011", "TED.tst2012")
_MAX_WORDS = 175
_MAX_RATIO = 1.5
_VALID_EVERY = 23

# The usual preparation works on lines and leaves entities as they are, so no XML parser fits.
_NOT_TEXT = regex.compile(r"<(url|talkid|keywords)>")
_TEXT_TAG = regex.compile(r"</?(title|description)>")
_SEGMENT = regex.compile(r'<seg id="\d+">\s*(.*?)\s*</seg>')


def write_iwslt14(folder: Path, settings: DataSettings) -> None:
    # Each archive pairs a language with English, which it names last.
    languages = sorted([settings.source_lang, settings.target_lang], key=lambda code: code == "en")
    train_names = [f"train.tags.{'-'.join(languages)}.{language}" for language in languages]
    names = [*train_names, *chain(*xml_file_names(languages))]
    files = archive_members(str(settings.archive), settings.archive_sha256, names, folder / "tgz")

    sides = [
        [
            _TEXT_TAG.sub("", line)
            for line in _text(files[name]).split("\n")
            if not _NOT_TEXT.search(line)
        ]
        for name in train_names
    ]
    chunks = chunked(_aligned(sides, train_names), 5000)
    kept = list(chain.from_iterable(parallel_map(partial(_usable_pairs, languages), chunks)))
    train = (pair for number, pair in enumerate(kept, 1) if number % _VALID_EVERY)
    write_split(folder, "train", languages, train)
    write_split(folder, "valid", languages, kept[_VALID_EVERY - 1 :: _VALID_EVERY])
    write_split(folder, "test", languages, read_test_pairs(files, languages))


def xml_file_names(languages: Sequence[str]) -> list[list[str]]:
    pair = "-".join(languages)
    return [[f"IWSLT14.{name}.{pair}.{each}.xml" for each in languages] for name in _TEST_SETS]


def read_test_pairs(files: Mapping[str, bytes], languages: Sequence[str]) -> list[Pair]:
    pairs = []
    for names in xml_file_names(languages):
        sides = [_SEGMENT.findall(_text(files[name]).replace("’", "'")) for name in names]
        pairs += _aligned(sides, names)
    return pairs


def _usable_pairs(languages: Sequence[str], pairs: list[Pair]) -> list[Pair]:
    usable = []
    for pair in pairs:
        words = (len(text.split()) for text in map(lowercase_tokenized, pair, languages))
        shorter, longer = sorted(words)
        if 0 < longer <= min(_MAX_WORDS, _MAX_RATIO * shorter):
            usable.append(pair)
    return usable


def _text(content: bytes) -> str:
    return content.decode(errors="replace").removesuffix("\n")


def _aligned(sides: list[list[str]], names: Sequence[str]) -> list[Pair]:
    if len(sides[0]) != len(sides[1]):
        raise UserError(
            f"data.archive is damaged: {names[0]} has {len(sides[0])} sentences, and {names[1]} "
            f"has {len(sides[1])}."
        )
    return list(zip(sides[0], sides[1], strict=True))
