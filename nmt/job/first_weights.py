"""Starting a model from the weights of another that has the same tokenizer."""

from pathlib import Path

import regex

from nmt.store.model_dir import StoredModel
from nmt.system.console import log

_DEPTHS = {"encoder_layers", "decoder_layers"}


def start_from(live: StoredModel, folder: Path) -> None:
    """Copy the weights. A shallower stack takes evenly spread layers, from the first on."""
    other = StoredModel.load(folder)
    ours, theirs = (
        each.config.architecture.model_dump(exclude={"dropout"}) for each in (live, other)
    )
    model, weights = live.model, other.model.state_dict()
    differences = {key for key in ours | theirs if ours.get(key) != theirs.get(key)}
    is_shallower = ours["name"] == "transformer" and all(
        key in _DEPTHS and ours[key] < theirs[key] for key in differences
    )
    if differences and not is_shallower:
        log.info(
            "The student has another shape than its teacher, so it starts from random weights."
        )
        return

    def their_layer(match: regex.Match[str]) -> str:
        own, their = (each[f"{match[1]}_layers"] for each in (ours, theirs))
        return f"{match[1]}.{round(int(match[2]) * (their - 1) / max(own - 1, 1))}."

    names = {
        n: regex.sub(r"^(encoder|decoder)\.(\d+)\.", their_layer, n) for n in model.state_dict()
    }
    model.load_state_dict({name: weights[origin] for name, origin in names.items()})
