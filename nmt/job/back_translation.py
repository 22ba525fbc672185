"""Back-translation (Sennrich and others, 2016): a reverse model writes sources for target text.

The reverse model is a run of its own, inside the run's directory. The synthetic pairs are stored
part by part. So a stop at any moment loses little, and resuming gives the same pairs.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest

from nmt.config.options import Options
from nmt.config.settings import Direction, Settings
from nmt.data.id_store import EncodedPairs, encode_pairs
from nmt.data.pairs import Pair
from nmt.job import recipe
from nmt.job.fit import WaitingRanks, fit
from nmt.job.mixing import mix_of
from nmt.job.plan import plan_reverse
from nmt.job.prepare import Prepared
from nmt.job.scoring import open_for_test
from nmt.search.query import Query
from nmt.store.run_dir import RunDir, SyntheticPart
from nmt.system.console import log
from nmt.system.workers import chunked
from nmt.translation.loading import LoadedModel

_LINES_IN_A_PART = 2000


def back_translate(
    run: RunDir, settings: Settings, prepared: Prepared, ranks: WaitingRanks | None
) -> tuple[list[EncodedPairs], float]:
    """Each direction's synthetic pairs, and the seconds of the budget that they have taken."""
    parts = list(run.synthetic_parts())
    if not (parts and parts[-1].is_last):
        reverse = RunDir(run.reverse)
        with reverse.locked():
            if not reverse.is_started:
                own = plan_reverse(settings, prepared, reverse.path)
                reverse.start(own, prepared.tokenizer, run.read_origin(), [])
            reverse.verify()
            own = _on_this_machine(reverse.read_settings(), settings)
            if parts:
                seconds = parts[-1].seconds
            else:
                log.info("Training the reverse model, which will translate the monolingual text.")
                mix = mix_of(prepared, own, reversing=settings.data)
                seconds = fit(reverse, own, mix, ranks).seconds
        model = open_for_test(reverse.model, own, [(b, a) for a, b in prepared.languages], "torch")
        parts = _translate(run, model, prepared, settings, parts, seconds)

    synthetic = []
    for languages in prepared.languages:
        pairs = [pair for part in parts if part.direction == languages for pair in part.pairs]
        encoded, _, _ = encode_pairs(pairs, prepared.tokenizer, settings.data.max_tokens)
        synthetic.append(replace(encoded, corpus_sizes=[len(encoded)]))
    count = sum(map(len, synthetic))
    log.info(f"Training on {count:,} synthetic pairs too. They are in {run.synthetic}.")
    if 2 * count < sum(len(lines) for _, lines in islice(_work(prepared), len(parts))):
        log.warning(
            "Most back-translations were too long, and are left out. If the monolingual text has "
            "one sentence on each line, then the reverse model needs a larger budget."
        )
    return synthetic, parts[-1].seconds


def _on_this_machine(stored: Settings, asked: Settings) -> Settings:
    """The reverse run keeps its plan, but takes the device from each command."""
    train = stored.train.model_copy(
        update=asked.train.model_dump(include={"processes", "piece_tokens"})
    )
    return stored.model_copy(
        update={"train": train, **asked.model_dump(include={"device", "precision"})}
    )


def _translate(
    run: RunDir,
    model: LoadedModel,
    prepared: Prepared,
    settings: Settings,
    parts: list[SyntheticPart],
    seconds: float,
) -> list[SyntheticPart]:
    """Translate the parts that are still missing, until the text or its share of the time ends."""
    share = recipe.REVERSE_SHARE + recipe.TRANSLATING_SHARE
    work, limit = list(_work(prepared)), 60 * share * (settings.train.max_minutes or math.inf)
    log.info(f"Translating {sum(len(lines) for _, lines in work):,} monolingual lines.")
    for direction, lines in work[len(parts) :]:
        started = time.monotonic()
        pairs = _synthetic_pairs(model.towards(*direction[::-1]), lines, settings.data.max_tokens)
        seconds += time.monotonic() - started
        left = sum(len(lines) for _, lines in work[len(parts) + 1 :])
        is_last = not left or seconds >= limit
        parts.append(
            SyntheticPart(direction=direction, seconds=seconds, is_last=is_last, pairs=pairs)
        )
        run.write_synthetic(len(parts), parts[-1])
        if left and is_last:
            log.info(f"The budget leaves no time for the last {left:,} of them.")
            break
    return parts


def _work(prepared: Prepared) -> Iterator[tuple[Direction, list[str]]]:
    """The directions take turns, so that each gets text even if the time runs out."""
    by_direction = (chunked(each.monolingual, _LINES_IN_A_PART) for each in prepared.directions)
    for turn in zip_longest(*by_direction):
        yield from (each for each in zip(prepared.languages, turn, strict=True) if each[1])


def _synthetic_pairs(model: LoadedModel, lines: list[str], max_tokens: int) -> list[Pair]:
    """Greedy search, without checks. The pairs are preprocessed like the training text."""
    queries = [Query(ids) for ids in model.encode_sources(lines) if len(ids) <= max_tokens]
    options, decode = Options(beam=1).over(model.config.search), model.tokenizer.decode
    found = zip(queries, model.engine.search(queries, options), strict=True)
    return [
        (decode(best.ids), decode(query.source))
        for query, hypotheses in found
        for best in hypotheses
        if len(best.ids) < query.length_cap(options)  # or it has run into a loop
    ]
