"""A model takes a fast path only after that has agreed with the plain model.

So a plug-in, or an edit to Equation 1 or to a layer, changes what trains and what translates.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

import torch
from torch import Tensor

from nmt.data.batch import Batch, Packed
from nmt.models.attention import NO_MASKING, Attention, KeyValues, Masking
from nmt.models.base import Start, TranslationModel
from nmt.models.cpu import FastAttention
from nmt.models.scores import DotProduct
from nmt.system.console import log
from nmt.text.tokenizer import BOS, EOS

_LONG = 160  # tokens
_TOLERANCE = 2e-3  # rounding in fp32 stays far below this
_BEAMS = 3
_STEPS = 5
_STEPS_FOR_A_PLUGIN = 40  # it may depend on the distance between tokens


def check_attention(model: TranslationModel, vocab_size: int) -> None:
    """Turn the fast attention off if it differs from `Attention`. The model must be on the CPU.

    For a model in training mode, the gradients are compared too.
    """
    layers = [module for module in model.modules() if isinstance(module, FastAttention)]
    fast = [layer for layer in layers if not layer.is_plain]
    with torch.random.fork_rng(devices=[]):
        calls = _attention_calls(model, fast, vocab_size)
        is_equal = all(_attention_agrees(layer, *call) for layer, call in calls.items())
    if not is_equal:
        log.info("Attention differs from torch's fused kernel, so the plain equation is used.")
        for layer in fast:
            layer.is_plain = True


def _attention_calls(
    model: TranslationModel, layers: list[FastAttention], vocab_size: int
) -> dict[FastAttention, tuple[Tensor, Tensor, Masking]]:
    """Each layer's queries, values and masking in one pass, which tell the sizes that it takes."""
    calls = {}

    def record(layer: FastAttention, arguments: tuple[Tensor, KeyValues, Masking]) -> None:
        q, seen, *masking = arguments
        calls[layer] = q, seen.values, masking[0] if masking else NO_MASKING

    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    sentence = Packed.from_sentences([[vocab_size - 1]])
    was_training = model.training
    with torch.no_grad():
        model.eval()(sentence, sentence)
    model.train(was_training)
    for hook in hooks:
        hook.remove()
    return calls


def _attention_agrees(layer: FastAttention, q: Tensor, v: Tensor, masking: Masking) -> bool:
    random = torch.Generator().manual_seed(0)
    inputs = [torch.randn(1, x.size(1), _LONG, x.size(3), generator=random) for x in (q, q, v)]
    is_token = (torch.arange(_LONG) < (_LONG if masking.causal else _LONG - 3))[None, None, None]
    fast = [layer.forward, *[layer.fused] * isinstance(layer.score, DotProduct)]

    def results(attend: Callable[[Tensor, KeyValues, Masking], Tensor]) -> list[Tensor]:
        queries, keys, values = (x.detach().requires_grad_(layer.training) for x in inputs)
        with nullcontext() if layer.training else torch.no_grad():
            output = attend(queries, KeyValues(keys, values, is_token), masking)
        if not output.requires_grad:
            return [output]
        leaves = [queries, keys, values, *(p for p in layer.parameters() if p.requires_grad)]
        return [output, *torch.autograd.grad(output, leaves, inputs[2], materialize_grads=True)]

    layer.dropout.eval()
    plain = results(partial(Attention.forward, layer))
    agrees = all(all(map(_is_close, results(attend), plain)) for attend in fast)
    layer.dropout.train(layer.training)
    return agrees


def _is_close(fast: Tensor, plain: Tensor) -> bool:
    return bool((fast - plain).abs().max() <= _TOLERANCE * plain.abs().max().clamp(min=1))


@torch.no_grad()
def fastest_decoding(model: TranslationModel, vocab_size: int, has_plugins: bool) -> int | None:
    """The place of the first of `model.ways_to_decode` that agrees with `forward`, if any does."""
    random = torch.Generator().manual_seed(0)
    device = next(model.parameters()).device
    steps = _STEPS_FOR_A_PLUGIN if has_plugins else _STEPS
    sources = [torch.randint(EOS + 1, vocab_size, (n,), generator=random) for n in (steps, 2)]
    source = Packed.from_sentences([ids.tolist() for ids in sources]).to(device)
    targets = torch.randint(EOS + 1, vocab_size, (2, _BEAMS, steps), generator=random).to(device)
    sentences = torch.arange(2, device=device).repeat_interleave(_BEAMS)
    batch = Batch(source.select(sentences), Packed.from_rows(targets.flatten(0, 1)))
    expected = model.logits(batch).log_softmax(dim=-1).unflatten(0, targets.shape)
    if not expected.isfinite().all():
        return 0  # the search will report that
    for place, start in enumerate(model.ways_to_decode):
        if (_decoded(start, source, targets) - expected).abs().max() <= _TOLERANCE:
            return place
    return None


def _decoded(start: Start, source: Packed, targets: Tensor) -> Tensor:
    """The log-probabilities along these targets, (sentences, beams, steps, vocabulary)."""
    state = start(source)
    tokens = torch.full_like(targets[:, :, 0], BOS)
    parents = torch.arange(_BEAMS, device=targets.device).expand_as(tokens)
    steps = []
    for written in targets.unbind(dim=2):
        steps.append(state.step(tokens))
        state.reorder(None, parents)
        tokens = written
    return torch.stack(steps, dim=2)
