import torch

from nmt.config.options import Options
from nmt.engines.torch_engine import TorchEngine
from nmt.search.query import Query
from tests.helpers import CPU, tiny_model
from tests.translation.engines import opened


def test_search_spells_only_valid_characters(tokenizer):
    model = tiny_model(len(tokenizer))
    with torch.no_grad():
        model.embedding.weight[tokenizer.high_bytes] *= 4  # so that it writes little but bytes
    engine = TorchEngine([model], tokenizer, CPU)
    options = Options(n_best=4, max_extra_tokens=12)
    found = engine.search([Query([300 + n, 400]) for n in range(20)], options)
    written = [each.ids for hypotheses in found for each in hypotheses]
    assert sum(token in tokenizer.high_bytes for ids in written for token in ids) > 200
    for ids in written:
        valid = tokenizer.without_broken_characters(ids)
        assert ids[: len(valid)] == valid
        assert len(ids) - len(valid) <= 3  # the length cap may cut the last character
        assert "\ufffd" not in opened(tokenizer, engine).decode(ids)
