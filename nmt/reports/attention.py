"""One sentence's attention as JSON, as a page, or as a picture."""

import json
from typing import Any

import numpy as np

from nmt.models.recording import Matrix
from nmt.reports import render_page
from nmt.system.errors import UserError
from nmt.translation.attention import Inspection, Prediction

FORMAT_VERSION = 1
MAX_WEIGHTS = 2_000_000  # about 40 MB
_DECIMALS = 5


def as_json(inspection: Inspection) -> bytes:
    return json.dumps(_plain_data(inspection), ensure_ascii=False).encode() + b"\n"


def as_page(inspection: Inspection) -> bytes:
    return render_page("attention.html", data=_plain_data(inspection))


def as_picture(inspection: Inspection) -> bytes:
    """The heads must all be of one kind."""
    from nmt.reports.plots import heads_picture

    if not inspection.heads:
        raise UserError("this model has no attention to draw. A page shows its likeliest words.")
    return heads_picture(inspection)


def check_size(weights: int) -> None:
    if weights > MAX_WEIGHTS:
        raise UserError(
            f"these are at least {weights:,} weights, over the limit of {MAX_WEIGHTS:,} for a page "
            "or JSON. Give a shorter text, or choose with --kind, --layer and --head."
        )


def _plain_data(inspection: Inspection) -> dict[str, Any]:
    check_size(sum(head.weights.size for head in inspection.heads))
    return {
        "format_version": FORMAT_VERSION,
        "source": inspection.source_text,
        "target": inspection.target_text,
        "forced": inspection.is_forced,
        "tokens": {
            kind: dict(zip(("queries", "keys"), inspection.queries_and_keys(kind), strict=True))
            for kind in dict.fromkeys(head.kind for head in inspection.heads)
        },
        "heads": [
            {
                "kind": head.kind,
                "layer": head.layer,
                "head": head.number,
                "formula": head.formula,
                "products": None if head.products is None else _numbers(head.products),
                "scores": _numbers(head.scores),
                "weights": _numbers(head.weights),
            }
            for head in inspection.heads
        ],
        "predictions": list(map(_prediction, inspection.target, inspection.predictions)),
    }


def _prediction(token: str, prediction: Prediction) -> dict[str, Any]:
    likeliest = [
        {"token": other, "probability": probability} for other, probability in prediction.likeliest
    ]
    return {"token": token, "probability": prediction.probability, "likeliest": likeliest}


def _numbers(matrix: Matrix) -> list[list[float | None]]:
    """JSON has no infinity, so a masked key's score is null."""
    rounded = matrix.astype(float).round(_DECIMALS).astype(object)
    rounded[~np.isfinite(matrix)] = None
    return rounded.tolist()
