"""Training from Python."""

import signal
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nmt.store.run_dir import RunDir
from nmt.system.console import log, notices
from nmt.system.errors import Stopped, UserError
from nmt.system.files import read_json
from nmt.system.plugins import PluginName, load_plugins
from nmt.system.threads import limited_threads
from nmt.translation.arguments import FilePath, checked_path


@dataclass(frozen=True)
class Run:
    """A finished run.

    Attributes:
        path: The run directory, which `Translator.load` opens.
        results: The content of its `results.json`.
    """

    path: Path
    results: dict[str, Any] = field(repr=False)


def train(
    *overrides: str,
    config: Mapping[str, Any] | FilePath | None = None,
    plugins: PluginName | Iterable[PluginName] = (),
    config_dir: FilePath | None = None,
) -> Run:
    """Do what `nmt train` does: start a run, resume it, or find it finished.

    Args:
        overrides: Settings as on the command line, such as "train.max_minutes=5". They win.
        config: Settings as a nested mapping, or the path of a YAML file.
        plugins: Files or modules with the parts that the settings name.
        config_dir: A folder with your own groups, such as `experiment/mine.yaml`.
    """
    # Importing Hydra draws from Python's random numbers, which importing nmt must not.
    from nmt.job import pipeline
    from nmt.job.compose import compose_request

    for override in overrides:
        if not isinstance(override, str):
            raise UserError(f"each setting is a text like 'seed=2', not {override!r:.60}.")
    configs: list[Path | Mapping[str, Any]] = []
    if config is not None:
        rule = "config is a mapping or a file's path"
        configs.append(config if isinstance(config, Mapping) else checked_path(config, rule))
    folders = [checked_path(config_dir, "config_dir is a path")] if config_dir else []
    with ExitStack() as stack:
        if not log.hasHandlers():
            stack.enter_context(notices())
        load_plugins(plugins)
        request = compose_request(overrides, *configs, config_dirs=folders)
        stack.enter_context(limited_threads(None))
        _keep_torchs_state(stack)
        try:
            for report in pipeline.train([request]):
                log.info(report)
        except Stopped as stop:
            if stop.signal_number == signal.SIGINT:
                raise KeyboardInterrupt from None
            raise SystemExit(128 + stop.signal_number) from None
    run = RunDir.of(request.settings)
    # Under torchrun, a process on another machine may not see the run directory.
    results = read_json(run.results) if run.results.exists() else {}
    return Run(run.path.absolute(), results)


def _keep_torchs_state(stack: ExitStack) -> None:
    """The caller gets its random numbers and its arithmetic back."""
    import torch

    stack.enter_context(torch.random.fork_rng(devices=[]))
    stack.enter_context(torch.enable_grad())
    stack.callback(torch.set_flush_denormal, False)
