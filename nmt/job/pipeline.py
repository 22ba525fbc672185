"""The whole job: prepare the corpus, plan the settings, fit the model, calibrate and test it.

Torch takes seconds to import, so the stages that need it are imported once the input is checked.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from nmt.config.request import Request, extends_budget, resumed_settings, to_yaml
from nmt.config.settings import Settings
from nmt.data.id_store import EncodedPairs
from nmt.data.overlap import SeenText
from nmt.job.calibration import calibrate
from nmt.job.fine_tuning import inherit_from_parent, parents_test_set
from nmt.job.lineage import history_of, inherited_by, seen_by_parents, seen_in_run
from nmt.job.prepare import (
    CorpusFiles,
    History,
    Prepared,
    awaits_download,
    find_files,
    prepare_corpus,
)
from nmt.job.teachers import inherit_from_teachers
from nmt.job.test import final_report, run_test
from nmt.store.run_dir import READERS_VERSION, Origin, RunDir, TrainingResults
from nmt.store.seen_text import write_seen
from nmt.system.checksums import write_checked
from nmt.system.console import log
from nmt.system.errors import UserError

if TYPE_CHECKING:
    from nmt.job.fit import WaitingRanks


def train(request: Request, ranks: "WaitingRanks | None" = None) -> str:
    """Start the run, resume it, or find it finished. Returns the report for the user."""
    run = RunDir.of(request.settings)
    with run.locked():
        if run.is_started:
            if run.verify(request.files):
                write_checked(run.config, run.config.read_bytes())
            return _resume(run, request, ranks)
        request, tokenizer = inherit_from_teachers(*inherit_from_parent(request))
        inherited = seen_by_parents(request.settings)
        with find_files(request.settings.data, history=History(inherited=inherited)) as files:
            prepared = prepare_corpus(files, request.settings, tokenizer)
        from nmt.job.plan import plan

        settings = plan(request, prepared)
        has_parents = bool(settings.train.init_from or settings.train.teacher)
        origin = Origin(
            named=sorted(request.named),
            chosen=sorted(replace(request, settings=settings).given.keys() - request.given.keys()),
            corpus=files.fingerprints,
            readers=READERS_VERSION,
            inherited=inherited.fingerprint if has_parents else None,
        )
        run.start(
            settings,
            prepared.tokenizer,
            origin,
            drops=[each.ids_folder / run.dropped.name for each in prepared.directions],
            parent_test=parents_test_set(settings),
            seen=SeenText.joined([seen_in_run(prepared), inherited]),
            inherited=inherited if has_parents else None,
        )
        return _finish(run, settings, prepared, _fit(run, settings, prepared, ranks))


def _fit(
    run: RunDir, settings: Settings, prepared: Prepared, ranks: "WaitingRanks | None"
) -> TrainingResults:
    from nmt.job.back_translation import back_translate
    from nmt.job.distillation import distil
    from nmt.job.fit import fit
    from nmt.job.mixing import mix_of

    synthetic: Sequence[EncodedPairs] = ()
    seconds = 0.0
    first_weights = None
    if settings.train.teacher:
        synthetic, seconds = distil(run, settings, prepared)
        first_weights = None if settings.train.init_from else run.teachers(settings)[0]
    elif any(each.monolingual for each in prepared.directions):
        synthetic, seconds = back_translate(run, settings, prepared, ranks)
        first_weights = run.reverse  # it has learnt both languages' words
    mix = mix_of(prepared, settings, synthetic)
    return fit(run, settings, mix, prepared.history, ranks, seconds, first_weights)


def _finish(run: RunDir, settings: Settings, prepared: Prepared, trained: TrainingResults) -> str:
    calibrate(run, settings, prepared)
    return run_test(run, settings, prepared, trained)


def _resume(run: RunDir, request: Request, ranks: "WaitingRanks | None") -> str:
    stored, settings, results = run.read_settings(), _resumed(run, request), run.read_results()
    if results and extends_budget(stored.train, settings.train, results.steps, results.seconds):
        results = None
    run.remove_paths_from_card()
    with find_files(settings.data, history=history_of(run)) as files:
        _check_corpus_is_unchanged(run, files)
        if results and (settings.search, settings.score) == (stored.search, stored.score):
            log.info(f"The run in {run.path} is finished. A larger budget continues it.")
            return final_report(run, settings, results)
        prepared = prepare_corpus(files, settings, run.read_tokenizer())
    if not run.seen.exists():
        write_seen(run.seen, SeenText.joined([seen_in_run(prepared), inherited_by(run)]))
    if results:  # new search settings redo only the test
        settings = settings.model_copy(update={"train": stored.train})
        return _finish(run, settings, prepared, results)
    from nmt.job.plan import suggest_larger_model

    suggest_larger_model(request, stored, settings, prepared)
    return _finish(run, settings, prepared, _fit(run, settings, prepared, ranks))


def prepare(request: Request) -> None:
    request, tokenizer = inherit_from_teachers(*inherit_from_parent(request))
    history = History(inherited=seen_by_parents(request.settings))
    with find_files(request.settings.data, history=history) as files:
        prepare_corpus(files, request.settings, tokenizer)
        log.info(f"The corpus is ready in {files.cache.root}.")


def dry_run(request: Request) -> tuple[Settings, str]:
    """The settings that `train` would use, and those as text with the model's size.

    It downloads nothing.
    """
    run = RunDir.of(request.settings)
    if run.is_started:
        run.verify(request.files)
        settings, vocab_size = _resumed(run, request), len(run.read_tokenizer())
    else:
        request, tokenizer = inherit_from_teachers(*inherit_from_parent(request))
        asked, prepared = request.settings, None
        with ExitStack() as scratch:  # the plan reads the prepared corpus, which is not kept
            if not (awaits_download(asked.data) or (asked.data.is_download and asked.experiment)):
                history = History(inherited=seen_by_parents(asked))
                files = scratch.enter_context(find_files(asked.data, dry_run=True, history=history))
                prepared = prepare_corpus(files, asked, tokenizer)
            from nmt.job.plan import plan

            settings = plan(request, prepared)
        vocab_size = len(prepared.tokenizer) if prepared else settings.tokenizer.vocab_size or 0
    from nmt.job.plan import count_parameters

    return settings, f"{to_yaml(settings)}parameters: {count_parameters(settings, vocab_size):,}"


def _resumed(run: RunDir, request: Request) -> Settings:
    return resumed_settings(run.read_settings(), run.read_origin().named, request, str(run.path))


def _check_corpus_is_unchanged(run: RunDir, files: CorpusFiles) -> None:
    first = run.read_origin().corpus
    now = files.fingerprints
    if changed := [split for split in first | now if now.get(split) != first.get(split)]:
        if files.is_old_run and run.read_settings().data.hub:
            raise UserError(
                f"the run in {run.path} cannot resume: its download is no longer in the cache, and "
                f"now gives other text for data.{', data.'.join(changed)}. Either the data set has "
                "changed, or an earlier nmt misread a table or missed a split. The run's model is "
                "untouched: fine-tune it with train.init_from, or set run_dir to start anew."
            )
        raise UserError(
            f"the run in {run.path} started with other text in data.{', data.'.join(changed)}. "
            "Restore that to resume it, or set run_dir to start a new run."
        )
