import torch
from torch import nn

from nmt.data.batch import Packed
from nmt.models.recurrent import GRU
from tests.helpers import random_sentences, tiny_model


def test_the_gru_equals_torchs():
    ours = GRU(5, 7)
    theirs = nn.GRU(5, 7, batch_first=True)
    x = torch.randn(3, 9, 5)
    parts = {"ih": ours.from_input, "hh": ours.from_state}
    theirs.load_state_dict(
        {f"{key}_{n}_l0": each for n in parts for key, each in parts[n].state_dict().items()}
    )
    torch.testing.assert_close(ours.read(x), theirs(x)[0])


def test_the_plain_model_passes_one_vector_which_is_the_encoders_last_state():
    model = tiny_model(name="rnn")
    sources = Packed.from_sentences(random_sentences([3, 40]))
    _, memory = model.encode(sources)
    assert memory.values.shape == (2, 1, 1, 20)
    alone = model.encoder(model.embed(sources.ids[None, :4]))
    torch.testing.assert_close(memory.values[0, 0, 0], alone[0, -1])


def test_each_half_of_an_attention_models_states_has_read_one_side():
    _, memory = tiny_model(name="rnn_attention").encode(
        Packed.from_sentences([[5, 6, 7], [9, 6, 7], [5, 6, 9]])
    )
    first, other_start, other_end = memory.values[:, 0, 1].unflatten(1, (2, 10))
    assert [torch.allclose(first[half], other_start[half]) for half in (0, 1)] == [False, True]
    assert [torch.allclose(first[half], other_end[half]) for half in (0, 1)] == [True, False]
