"""What a student takes over from the models that it distils, its teachers. This needs no torch."""

from collections.abc import Iterable
from pathlib import Path

from nmt.config.architectures import REGULARISERS
from nmt.config.request import Request, Values, check, flatten
from nmt.config.settings import Direction, Settings
from nmt.corpus.directions import name_of, names_of
from nmt.engines.conversion import why_unsupported
from nmt.job import recipe
from nmt.job.fine_tuning import shared_directions
from nmt.store.model_config import ModelConfig
from nmt.store.stored_model import StoredModel
from nmt.system.errors import UserError
from nmt.text.tokenizer import Tokenizer
from nmt.translation.loading import check_ensemble

# With other values for these, a student can still start from its teacher's weights.
_FREE = {f"model.{name}" for name in ("encoder_layers", "decoder_layers", *REGULARISERS)}


def read_teachers(settings: Settings) -> list[StoredModel]:
    try:
        teachers = [StoredModel.read(Path(path)) for path in settings.train.teacher]
        check_ensemble(teachers)
    except UserError as error:
        raise UserError(f"train.teacher: {error}") from None
    return teachers


def inherit_from_teachers(
    request: Request, parents_tokenizer: Tokenizer | None
) -> tuple[Request, Tokenizer | None]:
    """The request for a student, and its teachers' tokenizer. Without teachers nothing changes."""
    settings = request.settings
    given = request.given
    if not settings.train.teacher:
        return request, parents_tokenizer
    first, *_ = read_teachers(settings)
    config = first.config
    tokenizer = first.tokenizer.without_paths()
    if parents_tokenizer and parents_tokenizer.vocabulary() != tokenizer.vocabulary():
        raise UserError("train.init_from and train.teacher must have the same tokenizer.")
    if settings.data.monolingual:
        raise UserError(
            "a student learns from its teacher, not by back-translation. Give data.monolingual to "
            "the teacher's run instead."
        )
    clashes = {
        "tokenizer.path": settings.tokenizer.path,
        "tokenizer.vocab_size": (settings.tokenizer.vocab_size or len(tokenizer)) < len(tokenizer),
        "data.preprocessing": given.get("data.preprocessing") not in (None, config.preprocessing),
    }
    if named := ", ".join(key for key, does_clash in clashes.items() if does_clash):
        raise UserError(
            f"a student keeps its teacher's tokenizer and preprocessing. Leave out {named}."
        )
    kept = {"data.preprocessing": config.preprocessing, "tokenizer.vocab_size": len(tokenizer)}
    beam = {} if "search.beam" in request.named else {"search.beam": 1}
    return Request(check(_shape(config, given) | given | kept | beam), request.named), tokenizer


def _shape(teacher: ModelConfig, given: Values) -> Values:
    """The teacher's shape with a shallow decoder, unless it is slow or the user wants another."""
    shape = teacher.architecture
    kept = flatten(shape.without_regularisers(), "model.")
    model_keys = (key for key in given.keys() - _FREE if key.startswith("model."))
    if why_unsupported(shape) or any(given[key] != kept.get(key) for key in model_keys):
        return {}
    return kept | {"model.decoder_layers": recipe.for_a_student(shape.size).decoder_layers}


def check_directions(teacher: ModelConfig, ours: Iterable[Direction]) -> None:
    ours = list(ours)
    if lacking := [our for our in ours if our not in shared_directions(teacher, ours)]:
        raise UserError(
            f"train.teacher does not translate {', '.join(map(name_of, lacking))}. Its directions "
            f"are {names_of(teacher.all_directions)}."
        )
