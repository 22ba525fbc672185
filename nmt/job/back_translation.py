"""Back-translation (Sennrich and others, 2016): a reverse model writes sources for target text.

The reverse model is a run of its own, inside the run's directory.
"""

from dataclasses import replace
from pathlib import Path

from nmt.config.options import Options
from nmt.config.request import Request, check, values_of
from nmt.config.settings import Direction, Settings
from nmt.corpus.pairs import Pair
from nmt.data.id_store import EncodedPairs, encode_pairs
from nmt.job import recipe
from nmt.job.mixing import mix_of
from nmt.job.preparation import Prepared
from nmt.job.scoring import open_for_test
from nmt.job.synthetic_method import SyntheticMethod
from nmt.search.query import Query
from nmt.store.run_dir import RunDir
from nmt.system.console import log
from nmt.translation.loaded_model import LoadedModel

# Shares of a time budget
REVERSE_SHARE = 0.25
TRANSLATING_SHARE = 0.12


class BackTranslation(SyntheticMethod):
    budget_share = REVERSE_SHARE + TRANSLATING_SHARE
    inputs_name = "monolingual lines"
    description = "back-translated from monolingual text"

    @staticmethod
    def is_asked_for(settings: Settings) -> bool:
        return bool(settings.data.monolingual)

    @property
    def inputs(self) -> dict[Direction, list[str]]:
        directions = self.job.prepared.directions
        return {direction.languages: direction.monolingual for direction in directions}

    @property
    def initial_weights(self) -> Path:
        """The reverse model has learnt both languages' words."""
        return self.job.run.reverse

    def make_model(self) -> float:
        from nmt.job.fitting import TrainingJob, fit

        job = self.job
        reverse = RunDir(job.run.reverse)
        with reverse.locked():
            if not reverse.is_started:
                planned = plan_reverse(job.settings, job.prepared, reverse.path)
                reverse.start(planned, job.prepared.tokenizer.reversed(), job.run.read_origin(), [])
            settings = self._reverse_settings()
            log.info("Training the reverse model, which will translate the monolingual text.")
            mix = mix_of(job.prepared, settings, reversing=job.settings.data)
            return fit(TrainingJob(settings, reverse, mix, job.inherited), job.ranks).seconds

    def open_model(self) -> LoadedModel:
        directions = [(target, source) for source, target in self.job.prepared.languages]
        folder = RunDir(self.job.run.reverse).model
        return open_for_test(folder, self._reverse_settings(), directions, "torch")

    def translate(self, model: LoadedModel, direction: Direction, inputs: list[str]) -> list[Pair]:
        """Greedy search, without checks."""
        model = model.towards(*direction[::-1])
        most = self.job.settings.data.max_tokens
        queries = [Query(ids) for ids in model.encode_sources(inputs) if len(ids) <= most]
        options = Options(beam=1).over(model.config.search)
        decode = model.tokenizer.decode
        return [
            (decode(best.ids), decode(query.source))
            for query, n_best in zip(queries, model.engine.search(queries, options), strict=True)
            for best in n_best
            if len(best.ids) < query.length_cap(options)  # or it has run into a loop
        ]

    def encode(self, direction: Direction, pairs: list[Pair], translated: int) -> EncodedPairs:
        most = self.job.settings.data.max_tokens
        encoded, _, _ = encode_pairs(pairs, self.job.prepared.tokenizer, most)
        if 2 * len(encoded) < translated:
            log.warning(
                "Most back-translations were too long, and are left out. If the monolingual text "
                "has one sentence on each line, then the reverse model needs a larger budget."
            )
        return replace(encoded, corpus_sizes=[len(encoded)])

    def _reverse_settings(self) -> Settings:
        """The reverse run keeps its plan, but takes the device from each command."""
        reverse = RunDir(self.job.run.reverse)
        reverse.verify()
        stored = reverse.read_settings()
        now = self.job.settings
        of_the_machine = now.train.model_dump(include={"processes", "piece_tokens"})
        train = stored.train.model_copy(update=of_the_machine)
        device = now.model_dump(include={"device", "precision"})
        return stored.model_copy(update={"train": train, **device})


def plan_reverse(settings: Settings, prepared: Prepared, run_dir: Path) -> Settings:
    """The run's settings turned round, with a share of its budget and regularisers to suit."""
    from nmt.job.planning import facts_of, timed_recipe

    data = settings.data
    train = settings.train
    values = {
        key: value for key, value in values_of(settings).items() if key not in recipe.BY_EPOCHS
    }
    if train.init_from:  # the run's rate is for trained weights, but this model starts afresh
        del values["optim.lr"], values["optim.warmup_steps"]
    if prepared.tokenizer.imported:  # its shape is far too large to start afresh
        kept = (key for key in values if not key.startswith(("model.", "optim.")))
        values = {key: values[key] for key in kept}
    values |= {
        "run_dir": str(run_dir),
        "data.source_lang": data.target_lang,
        "data.target_lang": data.source_lang,
        "data.monolingual": [],
        "train.max_minutes": train.max_minutes and REVERSE_SHARE * train.max_minutes,
        "train.max_steps": train.max_steps and max(1, train.max_steps // 2),
        "train.max_epochs": train.max_epochs and train.max_epochs / 2,
        "train.init_from": None,
        "train.freeze": [],
        "train.lora_rank": None,
        "train.augment": False,
        "train.average_last": 0,
    }
    request = Request(check(values), frozenset())
    facts = facts_of(request.settings, prepared)
    facts = replace(facts, source_tokens=facts.target_tokens, target_tokens=facts.source_tokens)
    return timed_recipe(request, facts, prepared.train.reversed()).settings
