import pytest
import torch

from nmt.data.batch import Packed
from nmt.device import Runtime
from nmt.models.recording import record_attention
from nmt.text.tokenizer import BOS
from nmt.training.objectives import TeacherForcing
from tests.helpers import CPU, EVERY_MODEL, batch_of, forced_log_probs, random_sentences, tiny_model

# Short sentences take the explicit equation, and long ones the fused kernel and the blocks.
LENGTHS = [[5, 1, 9], [120, 3, 40]]


@pytest.mark.parametrize("variant", EVERY_MODEL, ids=str)
def test_a_future_token_changes_no_earlier_output(variant):
    model = tiny_model(**variant)
    first, second = (forced_log_probs(model, [[5, 6]], [[7, 8, last]])[0] for last in (9, 20))
    assert torch.equal(first[:3], second[:3])
    assert not torch.allclose(first[3], second[3])


@pytest.mark.parametrize("lengths", LENGTHS)
@pytest.mark.parametrize("variant", EVERY_MODEL, ids=str)
def test_padding_changes_no_output(variant, lengths):
    model = tiny_model(**variant)
    sources = random_sentences(lengths)
    targets = random_sentences(reversed(lengths), seed=1)
    together = forced_log_probs(model, sources, targets)
    for source, target, padded in zip(sources, targets, together, strict=True):
        alone = forced_log_probs(model, [source], [target])[0]
        torch.testing.assert_close(padded[: len(alone)], alone)


@pytest.mark.parametrize("variant", EVERY_MODEL, ids=str)
def test_word_order_matters_unless_there_are_no_positions(variant):
    model = tiny_model(**variant)
    first, second = (forced_log_probs(model, [source], [[7]]) for source in ([5, 6], [6, 5]))
    assert torch.allclose(first, second, atol=1e-5) == (variant.get("positions") == "none")


@pytest.mark.parametrize("variant", EVERY_MODEL, ids=str)
@torch.no_grad()
def test_cached_decoding_equals_the_full_pass_while_beams_move_and_sentences_leave(variant):
    model = tiny_model(**variant)
    sources = random_sentences([4, 9, 2])
    state = model.start(Packed.from_sentences(sources))
    tokens = torch.full((3, 4), BOS)
    written = torch.zeros(3, 4, 0, dtype=torch.long)
    for step in range(30):
        repeated = [source for source in sources for _ in range(4)]
        expected = forced_log_probs(model, repeated, written.flatten(0, 1).tolist())[:, -1]
        torch.testing.assert_close(state.step(tokens).flatten(0, 1), expected)
        kept = torch.tensor([0, 2]) if step == 11 else None
        if kept is not None:
            sources = [sources[0], sources[2]]
            written = written[kept]
        parents = torch.randint(4, (len(sources), 4))
        state.reorder(kept, parents)
        tokens = torch.randint(4, 30, parents.shape)
        written = torch.cat([written.take_along_dim(parents[:, :, None], 1), tokens[:, :, None]], 2)


@pytest.mark.parametrize("lengths", LENGTHS)
@pytest.mark.parametrize("variant", EVERY_MODEL, ids=str)
@torch.no_grad()
def test_the_weights_on_request_give_the_output_of_the_fused_path(variant, lengths):
    model = tiny_model(**variant)
    batch = batch_of(random_sentences(lengths), random_sentences([n + 2 for n in lengths], seed=1))
    hidden, seen = record_attention(model, batch.source, batch.decoder_input)
    torch.testing.assert_close(hidden, model(batch.source, batch.decoder_input), atol=1e-4, rtol=0)
    layers = {(head.kind, head.layer) for head in seen}
    assert len(layers) == {"rnn": 0, "rnn_attention": 1}.get(variant.get("name"), 6)
    source = max(lengths) + 1
    target = max(lengths) + 3
    sizes = {"encoder": (source, source), "decoder": (target, target), "cross": (target, source)}
    for head in seen:
        assert head.weights.shape == sizes[head.kind]
        scores, weights = map(torch.from_numpy, (head.scores, head.weights))
        torch.testing.assert_close(scores.softmax(-1), weights)
    assert not any(module._forward_hooks for module in model.modules())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("variant", EVERY_MODEL, ids=str)
def test_every_parameter_gets_a_finite_gradient(variant, dtype):
    model = tiny_model(dropout=0.1, **variant).train()
    sentences = random_sentences([50, 2])
    batch = batch_of(sentences, sentences)
    runtime = Runtime(CPU.device, dtype)
    TeacherForcing.smoothed(0.1)(model, batch, runtime).total.backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
