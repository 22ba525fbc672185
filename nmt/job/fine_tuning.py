"""What a run takes over from the model that it fine-tunes, its parent. This needs no torch."""

from collections.abc import Iterable
from pathlib import Path

from nmt.config.architectures import REGULARISERS
from nmt.config.request import Request, Values, check, flatten
from nmt.config.settings import Direction, Settings
from nmt.corpus.directions import name_of, names_of
from nmt.store.finding import find_model_folder
from nmt.store.model_config import (
    ANY_LANGUAGE,
    CONFIG,
    TOKENIZER,
    ModelConfig,
    is_export,
    read_verified,
)
from nmt.store.run_dir import ParentTest, RunDir
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.text.languages import matching_language
from nmt.text.tokenizer import Tokenizer


def parents_languages(settings: Settings) -> Values:
    """The parent's or else the teacher's languages, for those not given. It is read only then."""
    missing = [key for key in ("source_lang", "target_lang") if not getattr(settings.data, key)]
    if not missing:
        return {}
    try:
        parent = ModelConfig.read(_parent_folder(settings) / CONFIG)
    except UserError as error:
        raise UserError(
            f"{error} Check the path. To resume a run after that model has gone, add "
            "data.source_lang and data.target_lang."
        ) from None
    sides = dict(zip(("source_lang", "target_lang"), parent.languages, strict=True))
    # A pretrained model may have hundreds of languages, or name none.
    told = (key for key in missing if len(sides[key]) == 1 or not parent.sources)
    return {f"data.{key}": sides[key] for key in told if sides[key] != [ANY_LANGUAGE]}


def inherit_from_parent(request: Request) -> tuple[Request, Tokenizer | None]:
    """The request with the parent's shape, and the parent's tokenizer, if there is a parent."""
    if not request.settings.train.init_from:
        return request, None
    folder = _parent_folder(request.settings)
    given = request.given
    parent = read_verified(folder)
    parent.check_plugins()
    tokenizer = Tokenizer.load(folder / TOKENIZER).without_paths()
    kept = flatten(parent.architecture.without_regularisers(), "model.")
    kept["data.preprocessing"] = parent.preprocessing
    clashes = [
        f"{key}={value} (the parent has {kept.get(key, 'none')})"
        for key, value in given.items()
        if key.startswith(("model.", "data.preprocessing"))
        and key.removeprefix("model.") not in REGULARISERS
        and value != kept.get(key)
    ]
    if (limit := request.settings.tokenizer.vocab_size) and limit < len(tokenizer):
        clashes.append(f"tokenizer.vocab_size={limit} (the parent has {len(tokenizer)} pieces)")
    if request.settings.tokenizer.path:
        clashes.append("tokenizer.path")
    if clashes:
        raise UserError(
            f"fine-tuning keeps the parent's shape and tokenizer. Leave out {', '.join(clashes)}."
        )
    if not shared_directions(parent, request.settings.data.directions):
        every = parent.all_directions, request.settings.data.directions
        old, new = (names_of(directions, " to ".join) for directions in every)
        log.warning(
            f"The parent translates {old}, and this run {new}. "
            "Its weights and its tokenizer may suit that badly."
        )
    search = flatten(parent.search.model_dump(include={"beam", "length_penalty"}), "search.")
    return Request(check(search | given | kept), request.named), tokenizer


def parent_to_extend(settings: Settings) -> ModelConfig | None:
    """The parent, unless a teacher or `tokenizer.vocab_size` keeps its vocabulary as it is."""
    if not settings.train.init_from or settings.train.teacher:
        return None
    folder = _parent_folder(settings)
    if settings.tokenizer.vocab_size == len(Tokenizer.load(folder / TOKENIZER)):
        return None
    return ModelConfig.read(folder / CONFIG)


def parents_test_set(settings: Settings) -> ParentTest | None:
    """The test set of the run that the parent lies in, for the directions that this run keeps."""
    if not settings.train.init_from:
        return None
    folder = _parent_folder(settings)
    pairs = {}
    run = RunDir(folder.parent)
    parent = read_verified(folder)
    for ours, theirs in shared_directions(parent, settings.data.directions).items():
        files = run.test_files(name_of(theirs) if parent.directions else None)[:2]
        if folder == run.model and run.is_started and all(map(Path.exists, files)):
            pairs[name_of(ours)] = list(zip(TextFile(files[0]), TextFile(files[1]), strict=False))
    return ParentTest(pairs=pairs) if pairs else None


def shared_directions(parent: ModelConfig, ours: Iterable[Direction]) -> dict[Direction, Direction]:
    """From each of our directions that the parent has too, to the parent's name for it."""
    shared = {}
    for direction in ours:
        source, target = map(_parents_code, direction, parent.languages)
        if source and target and parent.translates((source, target)):
            shared[direction] = source, target
    return shared


def _parents_code(code: str, known: list[str]) -> str | None:
    if known == [ANY_LANGUAGE]:
        return ANY_LANGUAGE
    return matching_language(code, known)


def _parent_folder(settings: Settings) -> Path:
    """The parent's folder, or without one, the first teacher's."""
    key = "train.init_from" if settings.train.init_from else "train.teacher"
    try:
        folder = find_model_folder(Path(settings.train.init_from or settings.train.teacher[0]))
    except UserError as error:
        raise UserError(f"{key}: {error}") from None
    if is_export(folder):
        raise UserError(f"{key}: {folder} is an export. Name the model behind it.")
    return folder
