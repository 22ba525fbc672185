"""What a model with some score is good for. The thresholds are rules of thumb."""

USELESS = "is of no use for translating: most of what it writes is wrong"
# From each BLEU on
_USES = {
    40: "writes good drafts, which a person must still check",
    30: "writes drafts that are worth editing",
    20: "gives the gist, with many mistakes",
    0: "shows what a text is about, but is too often wrong to edit or to rely on",
}
_LEAST_BLEU = 10
_LEAST_CHRF = 35  # in a language with long words, a usable model may have a low BLEU


def is_useless(bleu: float, chrf: float | None) -> bool:
    return bleu < _LEAST_BLEU and (chrf or 0) < _LEAST_CHRF


def use_of(bleu: float, chrf: float | None) -> str:
    """The end of a sentence about the model."""
    uses = (use for least, use in _USES.items() if bleu >= least)
    return USELESS if is_useless(bleu, chrf) else next(uses)
