"""Timing a few updates of a new model, so that a time budget is planned from this machine."""

import time

import numpy as np
import torch

from nmt.config.request import uses_plugins
from nmt.config.settings import Settings
from nmt.data.batching import DataLoader
from nmt.data.id_store import EncodedPairs
from nmt.data.regrouping import longer_side
from nmt.device import Runtime, tune_process
from nmt.models import build_model
from nmt.training.distributed import ProcessGroup
from nmt.training.freezing import choose_trained
from nmt.training.memory import estimate_tokens
from nmt.training.objectives import build_objective
from nmt.training.update import Updater

_SAMPLE_PAIRS = 50_000
_UPDATES = 3  # of short, middling and long pairs


def tokens_per_second(
    settings: Settings, pairs: EncodedPairs, vocab_size: int, runtime: Runtime, seconds: float
) -> float:
    """Target tokens in one process, without compiling. It takes a little over these seconds."""
    tune_process()
    counts = torch.from_numpy(pairs.target.token_counts(vocab_size))
    pairs = pairs.take(np.arange(0, len(pairs), len(pairs) // _SAMPLE_PAIRS + 1))
    model = build_model(settings.model, vocab_size)
    choose_trained(model, settings.train)
    model.to(runtime.device)
    objective = build_objective(settings.train, counts)
    updater = Updater(
        model, objective, settings.optim, runtime, ProcessGroup(), uses_plugins(settings)
    )
    fitting = estimate_tokens(
        settings.model, model.count_parameters(trained=True), vocab_size, runtime
    )
    micro_batch_tokens = settings.train.piece_tokens or fitting
    loader = DataLoader(pairs, settings.train.batch_tokens, micro_batch_tokens, 0, runtime)
    updates = sorted(loader.epoch_updates(0), key=lambda rows: longer_side(pairs, rows).max())
    places = (len(updates) * (2 * n + 1) // (2 * _UPDATES) for n in range(_UPDATES))
    shards = [loader.shard(pairs.take(updates[place])) for place in places]
    for shard in shards:  # the first update of each shape allocates memory and prepares kernels
        updater.update(shard, 0.0)
    runtime.wait()
    tokens = 0
    started = time.perf_counter()
    while not tokens or time.perf_counter() - started < seconds:
        for shard in shards:
            updater.update(shard, 0.0)
            tokens += shard.update_tokens
        runtime.wait()
    return tokens / (time.perf_counter() - started)
