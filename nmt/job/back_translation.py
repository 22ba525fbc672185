"""Back-translation (Sennrich and others, 2016): a reverse model writes sources for target text.

The reverse model is a run of its own, inside the run's directory.
"""

import math
from dataclasses import replace
from itertools import islice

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
from nmt.job.synthetic import in_parts, pairs_of, write_parts
from nmt.search.query import Query
from nmt.store.run_dir import RunDir
from nmt.system.console import log
from nmt.translation.loading import LoadedModel


def back_translate(
    run: RunDir, settings: Settings, prepared: Prepared, ranks: WaitingRanks | None
) -> tuple[list[EncodedPairs], float]:
    """Each direction's synthetic pairs, and the seconds of the budget that they have taken."""
    parts, most = run.read_synthetic(), settings.data.max_tokens
    texts = {each.languages: each.monolingual for each in prepared.directions}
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
                seconds = fit(reverse, own, mix, prepared.history, ranks).seconds
        model = open_for_test(reverse.model, own, [(b, a) for a, b in prepared.languages], "torch")

        def translate(direction: Direction, lines: list[str]) -> list[Pair]:
            return _synthetic_pairs(model.towards(*direction[::-1]), lines, most)

        log.info(f"Translating {sum(map(len, texts.values())):,} monolingual lines.")
        share = recipe.REVERSE_SHARE + recipe.TRANSLATING_SHARE
        limit = 60 * share * (settings.train.max_minutes or math.inf)
        write_parts(run, texts, translate, parts, seconds, limit)

    synthetic = []
    for languages in prepared.languages:
        encoded, _, _ = encode_pairs(pairs_of(parts, languages), prepared.tokenizer, most)
        synthetic.append(replace(encoded, corpus_sizes=[len(encoded)]))
    count = sum(map(len, synthetic))
    log.info(f"Training on {count:,} synthetic pairs too. They are in {run.synthetic}.")
    if 2 * count < sum(len(lines) for _, lines in islice(in_parts(texts), len(parts))):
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
