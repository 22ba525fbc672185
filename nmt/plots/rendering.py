"""A figure as PNG, with users' text drawn as typed, in whichever fonts have its characters."""

import io
import logging
import warnings
from collections.abc import Callable, Iterable
from functools import cache

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font

log = logging.getLogger(__name__)

_USUAL_FAMILY = "DejaVu Sans"  # comes with matplotlib
_STYLE = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def png(draw: Callable[[], Figure], texts: Iterable[str] = (), dpi: int = 150) -> bytes:
    """`texts` are all that the figure may show beyond ASCII."""
    characters = frozenset(each for each in "".join(texts) if not each.isascii())
    picture = io.BytesIO()
    with (
        matplotlib.rc_context(_STYLE | {"font.family": _families_for(characters)}),  # type: ignore[arg-type]
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # we have said so, once
        draw().savefig(picture, format="png", dpi=dpi, bbox_inches="tight")
    return picture.getvalue()


@cache
def _families_for(characters: frozenset[str]) -> list[str]:
    """Matplotlib tries a list of families in turn, but does not look for them."""
    upright = [
        each for each in fontManager.ttflist if each.style == "normal" and each.weight == 400
    ]
    upright.sort(key=lambda font: (font.name != _USUAL_FAMILY, "Sans" not in font.name, font.name))
    families, missing = [_USUAL_FAMILY], set(map(ord, characters))
    for font in (each for each in upright if "Last Resort" not in each.name):
        if missing and (found := missing & get_font(font.fname).get_charmap().keys()):
            families.append(font.name)
            missing -= found
    if missing:
        log.warning(
            f"No installed font has {''.join(map(chr, sorted(missing)[:10]))}, so pictures show "
            f"boxes. Install one, such as Noto Sans, and delete {matplotlib.get_cachedir()}."
        )
    return list(dict.fromkeys(families))
