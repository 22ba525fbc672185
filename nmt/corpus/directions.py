"""From lists of languages and of paths to the corpora of each direction."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from nmt.config.settings import DataSettings, Direction
from nmt.corpus.finding import Corpus, NoSuchCorpus, find_corpus, find_text
from nmt.corpus.pairs import Languages, Pair
from nmt.corpus.readers.headings import UnclearTable
from nmt.corpus.test_sets import set_names
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile

_MOST_NAMED = 30  # directions
SPLITS = ("train", "valid", "test")
_COMPARED_PAIRS = 200


@dataclass(frozen=True)
class DirectionFiles:
    settings: DataSettings  # with this direction's languages, and only the paths that it has
    corpora: dict[str, list[Corpus]]  # by split
    monolingual: list[TextFile]
    test_names: list[str]  # of the corpora of `data.test` that it has


def name_of(direction: Direction) -> str:
    return "-".join(direction)


def names_of(directions: Sequence[Direction], name: Callable[[Direction], str] = name_of) -> str:
    """For a message. A pretrained model may have thousands."""
    rest = len(directions) - _MOST_NAMED
    return ", ".join(map(name, directions[:_MOST_NAMED])) + f" and {rest:,} more" * (rest > 0)


def filled(path: str, direction: Direction) -> str:
    return path.replace("{source}", direction[0]).replace("{target}", direction[1])


def settings_for(data: DataSettings, direction: Direction) -> DataSettings:
    return data.model_copy(update=dict(zip(("source_lang", "target_lang"), direction, strict=True)))


def find_directions(data: DataSettings, scratch: Path) -> list[DirectionFiles]:
    """The directions that have training text. Each path must serve at least one of them."""
    directions = []
    names = set_names(data.test)
    failures = defaultdict[tuple[str, str], list[UserError]](list)
    first_pairs: dict[tuple[str, tuple[Pair, ...]], Direction] = {}
    monolingual_targets: dict[str, str] = {}

    def corpus_or_text(key: str, name: str, settings: DataSettings) -> Corpus | TextFile:
        languages = Languages.of(settings)
        path = filled(name, languages.both)
        if key == "monolingual":
            text = find_text(path, f"data.{key}", data.encoding, scratch)
            if (
                known := monolingual_targets.setdefault(path, languages.target)
            ) != languages.target:
                raise UserError(
                    f"data.monolingual: {path} cannot be both {known} and {languages.target}. "
                    "Write {target} in its path, where the language's code stands."
                )
            return text
        corpus = find_corpus(path, f"data.{key}", languages, data.encoding, scratch)
        if data.is_multilingual and Path(path).is_file():
            first = tuple(islice(corpus.pairs(lambda *_: None), _COMPARED_PAIRS))
            other = first_pairs.setdefault((path, first), languages.both)
            if any(source != target for source, target in first) and other != languages.both:
                raise UserError(
                    f"data.{key}: {path} gives the same pairs for {name_of(other)} and for "
                    f"{name_of(languages.both)}. Head its columns with their languages' codes, or "
                    "give data.column_langs."
                )
        return corpus

    for direction in data.directions:
        of_direction = settings_for(data, direction)
        by_key: dict[str, list[Any]] = {}
        places = defaultdict(list)
        for key in (*SPLITS, "monolingual"):
            by_key[key] = []
            for place, name in enumerate(getattr(data, key)):
                try:
                    by_key[key].append(corpus_or_text(key, name, of_direction))
                    places[key].append(place)
                except (NoSuchCorpus, UnclearTable) as error:
                    failures[key, name].append(error)
        kept = {"train": [data.train[place] for place in places["train"]]}
        test_names = [names[data.test[place]] for place in places["test"]]
        weights = data.weights and [data.weights[place] for place in places["train"]]
        monolingual = by_key.pop("monolingual")
        directions.append(
            DirectionFiles(
                of_direction.model_copy(update=kept | {"weights": weights}),
                by_key,
                monolingual,
                test_names,
            )
        )

    for (key, name), errors in failures.items():
        if len(errors) == len(directions) * getattr(data, key).count(name):
            raise errors[0]
    with_text = [files for files in directions if files.corpora["train"] or data.is_download]
    if skipped := [
        name_of(files.settings.directions[0]) for files in directions if files not in with_text
    ]:
        log.warning(
            f"These directions have no text in data.train, and are skipped: {', '.join(skipped)}."
        )
    return with_text
