"""A worker of the training benchmark: our updates, a plain torch loop's, or matrix products."""

import math
from dataclasses import replace
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from nmt.config.architectures import TransformerSettings
from nmt.config.settings import Settings
from nmt.data.batching import DataLoader, Position, Shard
from nmt.device import Runtime, tune_process
from nmt.models import build_model
from nmt.models.positions import sinusoids
from nmt.text.tokenizer import PAD
from nmt.training.distributed import ProcessGroup
from nmt.training.memory import estimate_tokens
from nmt.training.objectives import TeacherForcing
from nmt.training.update import Updater
from scripts.bench.flops import Multiplier
from scripts.bench.harness import compose, given_job, prepared, turns

LEARNING_RATE = 1e-4
MATRIX_SECONDS = 1.0


class PlainTransformer(nn.Module):
    def __init__(self, shape: TransformerSettings, vocab_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, shape.d_model)
        nn.init.normal_(self.embedding.weight, std=shape.d_model**-0.5)
        self.positions = nn.Buffer(sinusoids(torch.arange(1025), shape.d_model))
        self.dropout = nn.Dropout(shape.dropout)
        self.transformer = nn.Transformer(
            shape.d_model,
            shape.heads,
            shape.encoder_layers,
            shape.decoder_layers,
            shape.d_ff,
            shape.dropout,
            batch_first=True,
        )

    def drop_inner_dropout(self) -> None:
        """Turn off torch's dropout on attention weights and hidden units, which the paper lacks."""
        for module in self.transformer.modules():
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = 0.0
            elif isinstance(module, nn.TransformerEncoderLayer | nn.TransformerDecoderLayer):
                module.dropout.p = 0.0

    def embed(self, ids: Tensor) -> Tensor:
        x = self.embedding(ids) * math.sqrt(self.embedding.embedding_dim)
        return self.dropout(x + self.positions[: ids.size(1)])

    def forward(self, source: Tensor, decoder_input: Tensor) -> Tensor:
        hidden = self.transformer(
            self.embed(source),
            self.embed(decoder_input),
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(
                decoder_input.size(1), device=source.device
            ),
            tgt_is_causal=True,
            src_key_padding_mask=source == PAD,
            memory_key_padding_mask=source == PAD,
        )
        return hidden @ self.embedding.weight.T


class PlainLoop:
    """`nn.Transformer` in the training loop that a tutorial would write."""

    def __init__(self, shape: TransformerSettings, vocab_size: int, runtime: Runtime) -> None:
        self.runtime = runtime
        self.model = PlainTransformer(shape, vocab_size).to(runtime.device)
        self.optimiser = torch.optim.Adam(self.model.parameters(), betas=(0.9, 0.98), eps=1e-9)

    def update(self, shard: Shard, learning_rate: float) -> None:
        self.optimiser.param_groups[0]["lr"] = learning_rate
        self.optimiser.zero_grad()
        for batch in shard.micro_batches:
            batch = batch.to(self.runtime.device)
            source, decoder_input, labels = (
                side.pad(side.ids) for side in (batch.source, batch.decoder_input, batch.target)
            )
            with self.runtime.autocast():
                logits = self.model(source, decoder_input).flatten(0, 1)
                loss = functional.cross_entropy(
                    logits, labels.flatten(), ignore_index=PAD, label_smoothing=0.1, reduction="sum"
                )
            (loss / shard.update_tokens).backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimiser.step()


def graph_counts() -> str:
    from torch._dynamo.utils import counters

    return f"{counters['stats']['unique_graphs']} graphs, {counters['graph_break'].total()} breaks"


def multiply(runtime: Runtime) -> None:
    multiplier = Multiplier(runtime)
    for turn in turns():
        turn.amount = multiplier.multiply(MATRIX_SECONDS)


def train(job: dict[str, Any], settings: Settings, runtime: Runtime) -> None:
    corpus = prepared(settings)
    vocab_size = len(corpus.tokenizer)
    smoothing = settings.train.label_smoothing
    if job["loop"].startswith("nmt"):
        tune_process()
        model = build_model(settings.model, vocab_size).to(runtime.device)
        if job["loop"] == "nmt-compiled":
            runtime = replace(runtime, kernels="compiled")
        loop = Updater(
            model, TeacherForcing.smoothed(smoothing), settings.optim, runtime, ProcessGroup()
        )
    else:
        loop = PlainLoop(settings.model, vocab_size, runtime)
        if job["loop"] == "plain-trimmed":
            loop.model.drop_inner_dropout()
    parameters = sum(each.numel() for each in loop.model.parameters())
    micro_batch_tokens = settings.train.piece_tokens or estimate_tokens(
        settings.model, parameters, vocab_size, runtime
    )
    loader = DataLoader(corpus.train, settings.train.batch_tokens, micro_batch_tokens, 1, runtime)
    shards = loader.shards(Position())

    def update(count: int) -> int:
        tokens = 0
        for shard, _ in islice(shards, count):
            loop.update(shard, LEARNING_RATE)
            tokens += shard.update_tokens
        runtime.wait()
        return tokens

    update(job["warm_updates"])
    for turn in turns():
        turn.amount = update(job["updates"])
        turn.note = f"{turn.amount / job['updates']:,.0f} tokens an update"
        if runtime.kernels == "compiled":
            turn.note += f", {graph_counts()}"
        if runtime.is_cuda:
            turn.note += f", {torch.cuda.max_memory_allocated() / 1e9:.1f} GB on the GPU"


if __name__ == "__main__":
    job = given_job()
    settings = compose(*job["overrides"])
    runtime = Runtime.for_training(settings.device, settings.precision)
    multiply(runtime) if job["loop"] == "matrices" else train(job, settings, runtime)
