"""Which of a preset's values still hold beside those that the user named."""

from nmt.config.architectures import DEFAULT_ARCHITECTURE
from nmt.config.values import Values
from nmt.paths import user_path

_CORPUS = (
    "data.train",
    "data.valid",
    "data.test",
    "data.weights",
    "data.column_langs",
    "data.hub",
    "data.archive",
    "data.decode_entities",
    "data.test_on_valid",
    "data.note",
    "score.published",
)
_MODEL = ("model.", "score.published")
_FROM_SCRATCH = (*_MODEL, "tokenizer.", "data.preprocessing", "optim.")


def with_preset(named: Values, preset: Values) -> Values:
    """Another corpus, architecture or starting point replaces all that describes the preset's."""
    if _names_another_corpus(named, preset):
        preset = _without(preset, _CORPUS)
    if named.get("model.name", DEFAULT_ARCHITECTURE) != DEFAULT_ARCHITECTURE:
        shared = {key: preset[key] for key in ("model.d_model", "model.dropout") if key in preset}
        preset = _without(preset, _MODEL) | shared
    if named.get("train.init_from"):
        preset = _without(preset, _FROM_SCRATCH)
    return preset | named


def _without(values: Values, prefixes: tuple[str, ...]) -> Values:
    return {key: value for key, value in values.items() if not key.startswith(prefixes)}


def _names_another_corpus(named: Values, preset: Values) -> bool:
    """A folder in `data.hub`, or any `data.archive`, is a copy of the preset's own download."""
    if hub := named.get("data.hub"):
        is_copy = "data.hub" in preset and user_path(str(hub)).is_dir()
        return hub != preset.get("data.hub") and not is_copy
    if named.get("data.archive"):
        return "data.archive" not in preset
    return bool(named.get("data.train"))
