"""COMET (Rei and others, 2022) as a metric. It needs `pip install unbabel-comet`.

nmt evaluate --plugin comet_metric.py --metric comet_metric.score --model RUN --test CORPUS
nmt translate RUN --plugin comet_metric.py --mbr 8 --mbr-metric comet_metric.score
"""

from functools import cache

import comet
import torch


@cache
def model():
    return comet.load_from_checkpoint(comet.download_model("Unbabel/wmt22-comet-da"))


def score(sources, hypotheses, references):
    triples = zip(sources, hypotheses, references, strict=True)
    lines = [dict(zip(("src", "mt", "ref"), triple, strict=True)) for triple in triples]
    return model().predict(lines, gpus=int(torch.cuda.is_available())).scores
