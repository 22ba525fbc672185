"""The served directions, each with its pipeline and its glossary."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from nmt.config.options import Options
from nmt.config.settings import Direction
from nmt.corpus.directions import name_of, names_of
from nmt.corpus.pairs import Languages, Pair
from nmt.corpus.readers import read_table
from nmt.engines import Engine
from nmt.server import Refusal
from nmt.server.html import LONE_SIGN, translate_html
from nmt.server.languages import Detection, identity, matching
from nmt.store.model_config import ANY_LANGUAGE
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.pipeline import Pipeline
from nmt.translation.result import NBest
from nmt.translation.terms.glossary import Glossary

_COMPARED_TERMS = 200
_WARMED_DIRECTIONS = 12  # a pretrained model may have thousands


@dataclass(frozen=True, eq=False)
class Search:
    """Translates batches in one direction, with one set of options."""

    pipeline: Pipeline
    is_html: bool

    @property
    def options(self) -> Options:
        return self.pipeline.task.options

    def __call__(self, texts: Sequence[str]) -> list[NBest]:
        if self.is_html:
            return translate_html(self.pipeline, texts)
        return self.pipeline.translate(texts)


class Directions:
    def __init__(
        self,
        models: Iterable[tuple[str, LoadedModel]],
        options: Options,
        glossaries: Sequence[TextFile] = (),
    ) -> None:
        """Each model comes with its name, for messages."""
        self._options = options
        self._models: dict[Direction, tuple[LoadedModel, Direction]] = {}  # with its own codes
        self._pipelines: dict[Direction, Pipeline] = {}  # opened on first use
        self._engines: list[Engine] = []
        self._searches: dict[tuple[Direction, int, bool], Search] = {}
        spellings: dict[tuple[str, ...], str] = {}
        owners: dict[Direction, str] = {}
        for name, model in models:
            self._engines.append(model.engine)
            if ANY_LANGUAGE in (model.config.source_lang, model.config.target_lang):
                raise UserError(f"{name} does not name its languages, so it cannot be served.")
            directions = model.config.all_directions
            served = _served_codes(chain.from_iterable(directions), spellings)
            for direction in directions:
                source, target = map(served.__getitem__, direction)
                if (source, target) in owners:
                    raise UserError(
                        f"{owners[source, target]} and {name} both translate {name_of(direction)}. "
                        "Serve one of them, or give each a server on a port of its own."
                    )
                owners[source, target] = name
                self._models[source, target] = model, direction
        self._glossaries = _read_glossaries(glossaries, list(self._models))
        self.targets: dict[str, list[str]] = {code: [] for code in spellings.values()}
        for source, target in self._models:
            self.targets[source].append(target)

    def __str__(self) -> str:
        return names_of(list(self._models))

    def __contains__(self, direction: Direction) -> bool:
        return direction in self._models

    @property
    def is_cpu(self) -> bool:
        """Whether every model runs on the CPU."""
        return all(engine.is_cpu for engine in self._engines)

    def warm_up(self) -> None:
        """Load what the first request would wait for, and refuse what an engine cannot do."""
        for direction in islice(self._models, _WARMED_DIRECTIONS):
            self.search(direction)(["Test 1."])
        self.detection()(["Test"])

    def find(self, source: str, target: str) -> Direction:
        """The served codes for a client's. Equal languages are a direction too, which copies."""
        known = [code for code, targets in self.targets.items() if targets]
        if served := matching(source, known) or matching(source, self.targets):
            for fitting in (self.targets[served], [served]):
                if other := matching(target, fitting):
                    return served, other
        raise Refusal(f"{source} to {target} is not served. The directions are {self}.")

    def target(self, code: str) -> str:
        if served := matching(code, {target for _, target in self._models}):
            return served
        raise Refusal(f"Nothing is translated into {code}. The directions are {self}.")

    def detection(self, target: str | None = None) -> Detection:
        """Among all languages, or among this target and those that are translated into it."""
        if target is None:
            return Detection(tuple(self.targets))
        sources = (source for source, other in self._models if other == target)
        return Detection((*sources, target), target)

    def search(self, direction: Direction, count: int = 1, is_html: bool = False) -> Search:
        """Equal arguments give the same object, so that their lines can share a batch."""
        if (key := (direction, count, is_html)) not in self._searches:
            glossary = self._glossaries.get(direction)
            given = self._options.model_dump(exclude_unset=True) | {"n_best": count}
            if "beam" in given:
                given["beam"] = max(given["beam"], count)
            if is_html:
                given["keep"] = [*self._options.keep, LONE_SIGN]
            if direction not in self._pipelines:
                model, its_direction = self._models[direction]
                self._pipelines[direction] = Pipeline.of(model.towards(*its_direction))
            pipeline = self._pipelines[direction].using(Options.model_validate(given), glossary)
            self._searches[key] = Search(pipeline, is_html)
        return self._searches[key]


def _served_codes(codes: Iterable[str], spellings: dict[tuple[str, ...], str]) -> dict[str, str]:
    """A language keeps an earlier model's code. NLLB's `fa` and `prs` still stay apart."""
    identities = {code: identity(code) for code in dict.fromkeys(codes)}
    uses = Counter(identities.values())
    return {
        code: spellings.setdefault(key if uses[key] == 1 else (code,), code)
        for code, key in identities.items()
    }


def _read_glossaries(
    files: Sequence[TextFile], directions: list[Direction]
) -> dict[Direction, Glossary]:
    """Each file serves the directions whose languages it names."""
    by_direction: dict[Direction, list[TextFile]] = {}
    for file in files:
        fitting = [
            direction for direction in directions if len(directions) == 1 or _holds(file, direction)
        ]
        if not fitting:
            Glossary.read([file], *directions[0])  # it knows best what is wrong
            raise UserError(
                f"the glossary {file} does not name its languages, and several directions are "
                "served. Head its columns with their languages' codes."
            )
        for direction in fitting:
            by_direction.setdefault(direction, []).append(file)
    return {
        direction: Glossary.read(its_files, *direction)
        for direction, its_files in by_direction.items()
    }


def _holds(file: TextFile, direction: Direction) -> bool:
    """A table without headings reads the same in both directions, and so holds neither."""

    def first_terms(source: str, target: str) -> list[Pair]:
        with file.reading():
            terms = read_table(file, Languages(source, target), lambda *_: None)
            return list(islice(terms, _COMPARED_TERMS))

    try:
        terms = first_terms(*direction)
        return terms != first_terms(*direction[::-1]) or {a == b for a, b in terms} == {True}
    except UserError:
        return False
