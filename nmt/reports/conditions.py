"""What stands beside the scores in every form of report: their search, and their overlap."""

from collections import defaultdict
from collections.abc import Sequence

from nmt.store.scores import ModelScores, Overlap

OVERLAP_TITLE = "test overlap"


def has_overlap(scores: Sequence[ModelScores]) -> bool:
    """Whether any test set was seen, or may have been."""
    return not all(score.overlap and score.overlap.is_unseen for score in scores)


def worst_overlap(scores: Sequence[ModelScores]) -> Overlap | None:
    """The largest counts among runs on one test set. None if no run has measured them."""
    overlaps = [score.overlap for score in scores if score.overlap]
    if not overlaps:
        return None
    return Overlap(
        pairs=overlaps[0].pairs,
        in_training=max(overlap.in_training for overlap in overlaps),
        in_validation=max(overlap.in_validation for overlap in overlaps),
        is_complete=len(overlaps) == len(scores)
        and all(overlap.is_complete for overlap in overlaps),
    )


def overlap_cell(scores: Sequence[ModelScores]) -> str:
    overlap = worst_overlap(scores)
    if overlap is None:
        return "unknown"
    counts = {"training": overlap.in_training, "validation": overlap.in_validation}
    parts = [f"{count / overlap.pairs:.1%} in {where}" for where, count in counts.items() if count]
    if not overlap.is_complete:
        parts.append("rest unknown" if parts else "unknown")
    return ", ".join(parts) or "none"


def condition_notes(named: Sequence[tuple[str, ModelScores]], systems: int) -> list[str]:
    """Each condition once, with the names that it holds for, unless it holds for all `systems`."""
    names_by_line = defaultdict[str, dict[str, None]](dict)
    for name, scores in named:
        for line in filter(None, [*scores.conditions(), scores.unnormalized_line]):
            names_by_line[line][name] = None
    return [
        line if len(names) == systems else f"{line} ({', '.join(names)})"
        for line, names in sorted(names_by_line.items())
    ]
