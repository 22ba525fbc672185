"""The whole job: prepare, choose the settings, train, test.

Torch takes seconds to import, so it comes in only once the input has passed its checks.
"""

import logging
from typing import Any

from nmt.closing_report import closing_report
from nmt.config.resuming import continued_settings, extends_budget
from nmt.config.settings import Settings
from nmt.config.stored import to_yaml
from nmt.config.values import Request
from nmt.errors import UserError
from nmt.files import write_json
from nmt.preparation import Prepared, SourceFiles, found_files, prepare_corpus
from nmt.run_dir import RunDir
from nmt.tokenizer import Tokenizer

log = logging.getLogger(__name__)


def prepare(request: Request) -> None:
    settings = request.settings
    with found_files(settings.data) as files:
        prepare_corpus(files, settings)
        log.info(f"The corpus is ready in {files.cache.root}.")


def dry_run(request: Request) -> str:
    """The settings that `train` would use, and the model's size."""
    run = RunDir.of(request.settings)
    with found_files(request.settings.data, dry_run=True) as files:
        if run.is_started:
            settings, tokenizer = _continued(run, request, files), Tokenizer.load(run.tokenizer)
        else:
            settings, prepared = _planned(request, files)
            tokenizer = prepared.tokenizer
    from nmt.planning import count_parameters

    return f"{to_yaml(settings)}parameters: {count_parameters(settings, len(tokenizer)):,}"


def train(request: Request) -> str:
    """Start the run, resume it, or find it finished. Returns the report for the user."""
    run = RunDir.of(request.settings)
    with run.locked(), found_files(request.settings.data) as files:
        if run.is_started:
            return _resume(run, request, files)
        settings, prepared = _planned(request, files)
        origin = {"named": sorted(request.named), "corpus": files.fingerprints}
        run.start(settings, prepared.tokenizer, origin)
        return _test(run, settings, prepared, _fit(run, settings, prepared))


def _resume(run: RunDir, request: Request, files: SourceFiles) -> str:
    stored, settings = run.read_settings(), _continued(run, request, files)
    results = run.read_results()
    if results and extends_budget(
        stored.train, settings.train, results["steps"], results["seconds"]
    ):
        results = None
    if results and settings.search == stored.search:
        log.info(f"The run in {run.path} is finished. A larger budget continues it.")
        return closing_report(run, settings, results)

    prepared = prepare_corpus(files, settings, Tokenizer.load(run.tokenizer))
    if results:  # new search settings redo only the test
        return _test(run, settings.model_copy(update={"train": stored.train}), prepared, results)
    from nmt.planning import suggest_larger_model

    suggest_larger_model(request, stored, settings, prepared)
    return _test(run, settings, prepared, _fit(run, settings, prepared))


def _planned(request: Request, files: SourceFiles) -> tuple[Settings, Prepared]:
    prepared = prepare_corpus(files, request.settings)
    from nmt.planning import plan

    return plan(request, prepared), prepared


def _continued(run: RunDir, request: Request, files: SourceFiles) -> Settings:
    origin = run.read_origin()
    settings = continued_settings(run.read_settings(), origin["named"], request, str(run.path))
    if changed := [key for key, was in origin["corpus"].items() if files.fingerprints[key] != was]:
        raise UserError(
            f"the run in {run.path} started with other text in data.{', data.'.join(changed)}. "
            "Restore that to resume it, or set run_dir to start a new run."
        )
    return settings


def _fit(run: RunDir, settings: Settings, prepared: Prepared) -> dict[str, Any]:
    from nmt.device import Runtime, tune_process
    from nmt.training.loop import Trainer

    tune_process()
    runtime = Runtime.for_training(settings.device, settings.precision)
    valid = prepared.text.evaluation_pairs("valid")
    trainer = Trainer(settings, run, prepared.tokenizer, prepared.train, valid, runtime)
    # Only now is it sure that the run can go on.
    run.retire_results()
    run.write_settings(settings)
    results = trainer.train().results()
    results["valid"]["held_out"] = "valid" in prepared.text.summary.held_out
    return results


def _test(run: RunDir, settings: Settings, prepared: Prepared, results: dict[str, Any]) -> str:
    from nmt.final_test import score_test_set

    results = results | {"test": score_test_set(run, settings, prepared.text)}
    write_json(run.results, results)
    run.write_settings(settings)
    return closing_report(run, settings, results)
