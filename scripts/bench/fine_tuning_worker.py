"""A worker of the fine-tuning benchmark: our updates on the given pairs, with a run's settings."""

from pathlib import Path

import torch

from nmt.data.batching import DataLoader
from nmt.data.id_store import EncodedPairs, Side
from nmt.device import Runtime, tune_process
from nmt.models import build_model
from nmt.store.run_dir import RunDir
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network
from nmt.system.files import read_json
from nmt.text.tags import tags_for
from nmt.training.distributed import ProcessGroup
from nmt.training.memory import estimate_tokens
from nmt.training.objectives import build_objective
from nmt.training.update import Updater
from scripts.bench.harness import given_job, turns

job = given_job()
tune_process()
run = RunDir(Path(job["run"]))
settings = run.read_settings()
train = settings.train.model_copy(update=job["train"])
runtime = Runtime.for_training("cpu", "fp32")
parent = StoredModel.read(run.parent)
tokenizer = parent.tokenizer
model = build_model(settings.model, len(tokenizer))
model.load_state_dict(load_network(parent).state_dict())
tags = tags_for(tokenizer, settings.data.directions[0])
updates = []
for pairs in read_json(Path(job["updates"])):
    tagged = (tags.added_to(tuple(tokenizer.encode(pair))) for pair in pairs)
    updates.append(EncodedPairs(*map(Side.of, zip(*tagged, strict=True))))
every = EncodedPairs.joined(updates)
objective = build_objective(train, torch.from_numpy(every.target.token_counts(len(tokenizer))))
updater = Updater(model, objective, settings.optim, runtime, ProcessGroup())
fitting = estimate_tokens(settings.model, model.count_parameters(), len(tokenizer), runtime)
loader = DataLoader(every, train.batch_tokens, train.piece_tokens or fitting, 1, runtime)

for turn in turns():
    for shard in map(loader.shard, updates):
        updater.update(shard, job["lr"])
        turn.amount += shard.update_tokens
    turn.note = f"{turn.amount:,} tokens a turn"
