import torch

from nmt.config.options import Options
from nmt.engines.torch_engine import TorchEngine
from nmt.search.query import Query
from nmt.text.tokenizer import BOS, PAD, UNK
from tests.helpers import CPU

SPACE = 4
SUFFIX = 9


class Digits:
    """A tokenizer of a few pieces, of which one continues a word."""

    banned_ids = (PAD, UNK, BOS)
    space_id = SPACE
    decode = tuple
    has_bytes = True
    high_bytes = range(1000, 1128)

    def __init__(self, size):
        self.size = size

    def __len__(self):
        return self.size

    def continues_word(self, token):
        return token == SUFFIX


def search(models, sources, phrases=None, **options):
    models = models if isinstance(models, tuple) else [models]
    engine = TorchEngine(models, Digits(len(models[0].embedding.weight)), CPU)
    queries = [
        Query(source, phrases[n] if phrases else (), place=(n,)) for n, source in enumerate(sources)
    ]
    return engine.search(queries, Options(**{"max_extra_tokens": 6} | options))


def leaning(model, token, amount):
    """The model, made to favour a token wherever it is."""
    with torch.no_grad():
        row = model.output_head.weight[token]
        model.decoder[-1].feed_forward_residual.norm.bias += amount * row / row.square().sum()
    return model
