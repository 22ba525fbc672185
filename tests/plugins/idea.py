"""A researcher's parts, right and wrong."""

import math

import torch
from torch import nn

import nmt


class Sharp(nn.Module):
    def __init__(self, heads, d_k, sharpness=3.0):
        super().__init__()
        self.scale = sharpness / math.sqrt(d_k)

    def forward(self, q, k):
        return q @ k.mT * self.scale


class Near(nn.Module):
    """It starts as the stock score, so only trained weights show that it depends on places."""

    def __init__(self, heads, d_k):
        super().__init__()
        self.slope = nn.Parameter(torch.zeros(heads, 1, 1))

    def forward(self, q, k):
        places = torch.arange(q.size(2))[:, None] - torch.arange(k.size(2))
        return q @ k.mT / math.sqrt(q.size(3)) - self.slope * places.abs()


class Block(nn.Module):
    def __init__(self, d_model, d_ff):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(d_model, d_ff, bias=False), nn.GELU())
        self.output = nn.Linear(d_ff, d_model)
        self.unused = nn.Linear(2, 2)
        self.frozen = nn.Parameter(torch.ones(d_model, d_model), requires_grad=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, x):
        return self.output(self.layers(x))


class Bag(nmt.TranslationModel):
    """A GRU that reads the mean of the source's words."""

    def __init__(self, shape, vocab_size, layers=1):
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, shape.d_model)
        self.decoder = nn.GRU(shape.d_model, shape.d_model, layers, batch_first=True)
        self.output = nn.Linear(shape.d_model, vocab_size)
        self.output.weight = self.embedding.weight

    def forward(self, source, decoder_input):
        words = source.pad(self.embedding(source.ids)).sum(dim=1, keepdim=True)
        mean = words / source.is_token.sum(dim=1)[:, None, None]
        states, _ = self.decoder(decoder_input.pad(self.embedding(decoder_input.ids)) + mean)
        return self.output(decoder_input.unpad(states))


class Halved(nmt.Transformer):
    def forward(self, source, decoder_input):
        return super().forward(source, decoder_input) / 2


class Counting(torch.optim.Optimizer):
    """It keeps a part of its state in its groups."""

    def __init__(self, parameters, lr, weight_decay):
        super().__init__(parameters, {"lr": lr, "steps": 0})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            group["steps"] += 1
            for weight in group["params"]:
                if weight.grad is not None:
                    weight -= group["lr"] * weight.grad.sign() / math.sqrt(group["steps"])


def plain(logits, targets, power=1.0):
    return nn.functional.cross_entropy(logits, targets, reduction="none") ** power


def twice(model, batch, loss):
    return sum(loss(model.logits(batch), batch.target.ids) for _ in range(2)) / 2


def half(step, progress):
    return 0.5


def brevity(sources, hypotheses, references):
    return [-len(hypothesis) for hypothesis in hypotheses]


class NoHeads(nn.Module):
    def __init__(self, d_k):
        super().__init__()


class Flat(Sharp):
    def forward(self, q, k):
        return super().forward(q, k).sum(dim=1)


class Wider(Block):
    def forward(self, x):
        return self.layers(x)


def mean(logits, targets):
    return nn.functional.cross_entropy(logits, targets)


def lonely(step):
    return 1.0


def negative(step, progress):
    return -1


def too_few(sources, hypotheses, references):
    return [1.0]


def failing(logits, targets):
    return open("no such file")  # noqa: PTH123


def flaky(logits, targets):
    return plain(logits, targets) * (math.nan if len(targets) > 100 and len(targets) % 2 else 1)
