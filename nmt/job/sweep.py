"""Keeping a sweep fair. The recipe plans each run alone, so it may change more than is swept."""

from collections.abc import Sequence
from dataclasses import replace

from nmt.config.request import Request, check, differing_keys, values_of
from nmt.config.settings import Settings
from nmt.job import recipe
from nmt.system.console import log

_POSITIONS = "model.positions"


def with_equal_positions(requests: Sequence[Request]) -> list[Request]:
    """If one run cannot have rotary positions, none gets them. They are worth over 1 BLEU."""
    chosen = list(map(_chosen_positions, requests))
    if len(set(chosen) - {None}) < 2:
        return list(requests)
    log.info(f"Some runs cannot have rotary positions, so all get {_POSITIONS}=sinusoidal.")
    return [
        replace(request, settings=check(request.given | {_POSITIONS: "sinusoidal"}))
        if positions
        else request
        for request, positions in zip(requests, chosen, strict=True)
    ]


def _chosen_positions(request: Request) -> str | None:
    """None unless the recipe chooses them."""
    train = request.settings.train
    if _POSITIONS in request.given or train.init_from or train.teacher:
        return None
    size = recipe.SIZES[0]
    size = size._replace(d_model=request.given.get("model.d_model", size.d_model))
    return request.settings.model.recipe_settings(size, short_sources=False).get("positions")


def with_equal_softmax(requests: Sequence[Request]) -> list[Request]:
    """If one run's loss needs the whole vocabulary, all runs get it."""
    if len({request.settings.train.has_plain_loss for request in requests}) < 2:
        return list(requests)
    return [
        replace(request, settings=check({"train.sampled_softmax": None} | request.given))
        for request in requests
    ]


def name_further_differences(requests: Sequence[Request], planned: Sequence[Settings]) -> None:
    """Warn of each setting in which the runs differ, although the command did not sweep it."""
    given = [request.given for request in requests]
    swept = {key for key in given[0] if all(key in values for values in given)}
    swept &= set(differing_keys(given))
    runs = list(map(values_of, planned))
    differences = [
        f"  {key}: {', '.join(str(values.get(key, '–')) for values in runs)}"
        for key in differing_keys(runs)
        if key not in swept
    ]
    if differences:
        heading = (
            "The recipe made these runs differ in more than what is swept. To compare that alone, "
            "give all runs one value of each of these:"
        )
        log.warning("\n".join([heading, *differences]))
