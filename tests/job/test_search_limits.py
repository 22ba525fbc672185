"""A weak model gets search limits from its validation set, and a good one gets none."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from nmt import Translator
from nmt.config.options import LoadOptions, Options, SearchLimits
from nmt.job.search_limits import choose_limits
from nmt.search.query import Hypothesis, Query
from nmt.store.calibration import read_calibration
from nmt.translation.loading import load_models
from tests.helpers import demo_lines

SOURCES = demo_lines("valid.de", 20)
REFERENCES = demo_lines("valid.en", 20)


class Stopping:
    """An engine that writes a share of each translation, or as much as the minimum asks for."""

    def __init__(self, translations, share):
        self.translations = translations
        self.share = share

    def search(self, queries, options):
        return [
            [Hypothesis(ids[: max(int(self.share * len(ids)), query.min_length(options))], 0, 0)]
            for query, ids in zip(queries, self.translations, strict=True)
        ]


@pytest.mark.parametrize(
    ("share", "translations", "is_limited"),
    [(1, REFERENCES, False), (0.3, REFERENCES, True), (0.3, ["¿" * 9] * 20, False)],
    ids=["long enough", "too short", "no better when longer"],
)
def test_limits_are_kept_only_where_they_gain(trained, share, translations, is_limited):
    model = load_models([trained], LoadOptions())
    model = replace(model, engine=Stopping(model.encode_targets(translations), share))
    queries = list(map(Query, model.encode_sources(SOURCES)))
    plain = model.engine.search(queries, Options())
    limits, found = choose_limits(model, queries, REFERENCES, plain)
    assert (limits is not None) == (found != plain) == is_limited


def test_a_model_that_loops_gets_limits_although_its_length_is_right(trained):
    model = load_models([trained], LoadOptions())
    right = model.encode_targets(REFERENCES)

    class Looping:
        def search(self, queries, options):
            found = right if options.no_repeat_ngram else [ids[:2] * len(ids) for ids in right]
            return [[Hypothesis(ids, 0, 0)] for ids in found]

    model = replace(model, engine=Looping())
    queries = list(map(Query, model.encode_sources(SOURCES)))
    limits, _ = choose_limits(model, queries, REFERENCES, model.engine.search(queries, Options()))
    assert limits.no_repeat_ngram


def test_a_lower_cased_model_is_not_weak_for_lacking_capitals(trained):
    model = load_models([trained], LoadOptions())
    references = list(map(str.title, REFERENCES))
    config = model.config.model_copy(update={"preprocessing": "lowercase-tokenized"})
    model = replace(model, config=config, engine=None)  # another search would fail
    queries = list(map(Query, model.encode_sources(SOURCES)))
    plain = [[Hypothesis(ids, 0, 0)] for ids in model.encode_targets(references)]
    assert choose_limits(model, queries, references, plain) == (None, plain)


def test_stored_limits_are_defaults_for_search_but_not_for_sampling(nmt, trained):
    shutil.copytree(trained / "model", "model")
    free = read_calibration(Path("model")).model_copy(update={"search_limits": None})
    free.write(Path("model"))
    plain = Translator.load("model")
    limits = SearchLimits(min_length_ratio=1.6, no_repeat_ngram=2)
    free.model_copy(update={"search_limits": limits}).write(Path("model"))
    limited = Translator.load("model")

    longer = limited.translate(SOURCES)
    assert longer == plain.translate(SOURCES, **limits.model_dump()) != plain.translate(SOURCES)
    assert limited.translate(SOURCES, sample=True) == plain.translate(SOURCES, sample=True)
    Path("source").write_text("\n".join(SOURCES))
    lifted = "--min-length-ratio", "0", "--no-repeat-ngram", "0"
    nmt("translate", "model", "-i", "source", "-o", "output", *lifted)
    assert Path("output").read_text().splitlines() == plain.translate(SOURCES)


@pytest.mark.parametrize("tunes", [True, False])
def test_a_run_stores_its_limits_unless_it_is_told_not_to(nmt, tiny_run, monkeypatch, tunes):
    limits = {"min_length_ratio": 0.5, "no_repeat_ngram": 3}
    monkeypatch.setattr(
        "nmt.job.stages.calibrate.choose_limits", lambda *given: (SearchLimits(**limits), given[-1])
    )
    nmt("train", *tiny_run, f"train.tune_search={tunes}", "train.max_steps=2", "run_dir=run")
    stored = json.loads(Path("run/model/checks.json").read_text())
    assert stored["search_limits"] == (limits if tunes else None)
