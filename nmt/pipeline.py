"""The whole job: prepare, choose the settings, train, average, test.

Torch takes seconds to import, so it comes in only once the input has passed its checks.
"""

import logging
from typing import TYPE_CHECKING, Any

from nmt.closing_report import closing_report
from nmt.config.resuming import continued_settings, extends_budget
from nmt.config.settings import Settings
from nmt.config.stored import to_yaml
from nmt.config.values import Request
from nmt.errors import UserError
from nmt.fine_tuning import inheriting
from nmt.preparation import Prepared, SourceFiles, awaits_download, found_files, prepare_corpus
from nmt.run_dir import RunDir
from nmt.tokenizer import Tokenizer

if TYPE_CHECKING:
    from nmt.fitting import Followers

log = logging.getLogger(__name__)


def prepare(request: Request) -> None:
    request, tokenizer = inheriting(request)
    with found_files(request.settings.data) as files:
        prepare_corpus(files, request.settings, tokenizer)
        log.info(f"The corpus is ready in {files.cache.root}.")


def train(request: Request, followers: "Followers | None" = None) -> str:
    """Start the run, resume it, or find it finished. Returns the report for the user."""
    run = RunDir.of(request.settings)
    with run.locked():
        if run.is_started:
            return _resume(run, request, followers)
        request, tokenizer = inheriting(request)
        with found_files(request.settings.data) as files:
            prepared = prepare_corpus(files, request.settings, tokenizer)
        from nmt.fitting import fit
        from nmt.planning import plan

        settings = plan(request, prepared)
        origin = {"named": sorted(request.named), "corpus": files.fingerprints}
        run.start(settings, prepared.tokenizer, origin, prepared.ids_folder / run.dropped.name)
        return _test(run, settings, prepared, fit(run, settings, prepared, followers))


def _resume(run: RunDir, request: Request, followers: "Followers | None") -> str:
    stored, settings, results = run.read_settings(), _continued(run, request), run.read_results()
    if results and extends_budget(
        stored.train, settings.train, results["steps"], results["seconds"]
    ):
        results = None
    with found_files(settings.data) as files:
        _check_corpus_is_unchanged(run, files)
        if results and (settings.search, settings.score) == (stored.search, stored.score):
            log.info(f"The run in {run.path} is finished. A larger budget continues it.")
            return closing_report(run, settings, results)
        prepared = prepare_corpus(files, settings, Tokenizer.load(run.tokenizer))
    if results:  # new search settings redo only the test
        return _test(run, settings.model_copy(update={"train": stored.train}), prepared, results)
    from nmt.fitting import fit
    from nmt.planning import suggest_larger_model

    suggest_larger_model(request, stored, settings, prepared)
    return _test(run, settings, prepared, fit(run, settings, prepared, followers))


def _test(run: RunDir, settings: Settings, prepared: Prepared, results: dict[str, Any]) -> str:
    from nmt.final_test import score_parent, score_test_set

    results = results | {"test": score_test_set(run, settings, prepared.text)}
    if settings.train.init_from:
        results["parent"]["test"] = score_parent(run, settings, prepared.text)
    run.write_results(results)
    run.write_settings(settings)
    return closing_report(run, settings, results)


def dry_run(request: Request) -> str:
    """The settings that `train` would use, and the model's size. It downloads nothing."""
    run = RunDir.of(request.settings)
    if run.is_started:
        settings, vocab_size = _continued(run, request), len(Tokenizer.load(run.tokenizer))
    else:
        request, tokenizer = inheriting(request)
        asked, prepared = request.settings, None
        if not (awaits_download(asked.data) or (asked.data.is_download and asked.experiment)):
            with found_files(asked.data, dry_run=True) as files:
                prepared = prepare_corpus(files, asked, tokenizer)
        from nmt.planning import plan

        settings = plan(request, prepared)
        vocab_size = len(prepared.tokenizer) if prepared else settings.tokenizer.vocab_size or 0
    from nmt.planning import count_parameters

    return f"{to_yaml(settings)}parameters: {count_parameters(settings, vocab_size):,}"


def _continued(run: RunDir, request: Request) -> Settings:
    first_named = run.read_origin()["named"]
    return continued_settings(run.read_settings(), first_named, request, str(run.path))


def _check_corpus_is_unchanged(run: RunDir, files: SourceFiles) -> None:
    first = run.read_origin()["corpus"]
    if changed := [split for split in first if files.fingerprints[split] != first[split]]:
        raise UserError(
            f"the run in {run.path} started with other text in data.{', data.'.join(changed)}. "
            "Restore that to resume it, or set run_dir to start a new run."
        )
