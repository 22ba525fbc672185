"""Our own search, on torch. The models should be in evaluation mode."""

import gc
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import TypeVar

import torch
from torch import Tensor

from nmt.config.options import Options
from nmt.corpus.pairs import IdPair
from nmt.data.batch import Batch, Packed
from nmt.device import Runtime, is_out_of_memory
from nmt.engines import batches_by_size
from nmt.models.agreement import fastest_decoding
from nmt.models.base import Start, TranslationModel
from nmt.models.decoding import DecodingState
from nmt.models.recording import Head, record_attention
from nmt.search.beam import TokenRules, beam_search
from nmt.search.constraints import Constrained, beam_width
from nmt.search.query import Hypothesis, Query
from nmt.search.selection import Sampling, Selection, TopK
from nmt.system.console import log
from nmt.system.errors import RunError
from nmt.system.progress_bar import advance
from nmt.system.workers import chunked
from nmt.text.tokenizer import Tokenizer

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[list[Item]], list[Result]]  # on one batch

# Long sentences and wide beams get smaller batches, so that memory stays bounded.
_CACHED_TOKENS_PER_SENTENCE = 400
_SCORED_TOKENS_PER_SENTENCE = 32


class TorchEngine:
    can_force_phrases = True

    def __init__(
        self,
        models: Sequence[TranslationModel],
        tokenizer: Tokenizer,
        runtime: Runtime,
        has_plugins: bool = False,
    ) -> None:
        """Several models make an ensemble."""
        self.models = [model.to(runtime.device) for model in models]
        self.tokenizer = tokenizer
        self.runtime = runtime
        self.is_cpu = runtime.is_cpu
        banned = torch.tensor(tokenizer.banned_ids, device=runtime.device)
        self.rules = TokenRules(banned, tokenizer.space_id, tokenizer)
        self._has_plugins = has_plugins
        self._starts: list[Start] = []  # each model's way to decode, chosen at the first search

    def choose_decoding(self) -> None:
        """Give each model its fastest way to decode that agrees with its forward pass."""
        starts = []
        for number, model in enumerate(self.models):
            place = fastest_decoding(model, len(self.tokenizer), self._has_plugins)
            start = model.ways_to_decode[-1 if place is None else place]
            is_new = start not in self._starts[number : number + 1]
            if is_new and place is None:
                log.warning(
                    "The model's prediction for a token changes with the tokens after it, or with "
                    "other sentences. So training sees what translating cannot."
                )
            elif is_new and place:
                log.info(
                    "Decoding with a cache differs from the model's forward pass, so each step "
                    "computes all earlier tokens again. That is slower."
                )
            starts.append(start)
        self._starts = starts

    def unsupported(self, options: Options) -> list[str]:
        return []

    def search(self, queries: Sequence[Query], options: Options) -> list[list[Hypothesis]]:
        if not self._starts:
            self.choose_decoding()
        draws = options.n_best if options.sample else 1
        if options.sample:  # each sample is a query of its own, with its own seed
            queries = [replace(q, place=(*q.place, draw)) for q in queries for draw in range(draws)]
        sizes = [beam_width(query, options) * query.length_cap(options) for query in queries]
        batches = list(self._batches(sizes, _CACHED_TOKENS_PER_SENTENCE, options.batch_size))
        results = self._map(partial(self._search_batch, options=options), queries, batches)
        return [list(chain(*of_query)) for of_query in chunked(results, draws)]

    def score(self, pairs: Sequence[IdPair], batch_size: int | None) -> list[list[float]]:
        sizes = [max(map(len, pair)) + 1 for pair in pairs]
        batches = list(self._batches(sizes, _SCORED_TOKENS_PER_SENTENCE, batch_size))
        return self._map(self._score_batch, pairs, batches)

    def parallel_searches(self, options: Options) -> int:
        return 1  # our search is Python too, so text work would only take turns with it

    @torch.no_grad()
    def attention(self, pair: IdPair) -> tuple[Tensor, list[Head]]:
        """The first model's probabilities, (target tokens, vocabulary), and its attention."""
        model = self.models[0]
        batch = self._batch_of([pair])
        with self.runtime.autocast():
            hidden, heads = record_attention(model, batch.source, batch.decoder_input)
        return model.output_head(hidden.float()).softmax(dim=-1).cpu(), heads

    def _search_batch(self, queries: list[Query], options: Options) -> list[list[Hypothesis]]:
        selection: Selection = TopK(options.beam)
        if options.sample:
            selection = Sampling(queries, options, self.runtime.device)
        elif any(query.phrases for query in queries):
            selection = Constrained(queries, options, self._continues_word)
        source = Packed.from_sentences([query.tagged_source for query in queries]).to(
            self.runtime.device
        )
        state: DecodingState = EnsembleState([start(source) for start in self._starts])
        state = TaggedState(state, queries[0].tags.target)
        found = beam_search(state, selection, queries, options, self.rules, self.tokenizer.decode)
        searches = options.mbr or (options.n_best if options.sample else 1)  # about, of a sentence
        advance(len(source.ids) / searches, "source tokens")
        return found

    def _batch_of(self, pairs: list[IdPair]) -> Batch:
        return Batch(*map(Packed.from_sentences, zip(*pairs, strict=True))).to(self.runtime.device)

    def _score_batch(self, pairs: list[IdPair]) -> list[list[float]]:
        batch = self._batch_of(pairs)
        log_probs = log_of_mean([self._teacher_forced(model, batch) for model in self.models]).cpu()
        return [part.tolist() for part in log_probs.split([len(ids) + 1 for _, ids in pairs])]

    def _teacher_forced(self, model: TranslationModel, batch: Batch) -> Tensor:
        """Each target token's log-probability. Logits exist for a few rows at a time."""
        hidden = model(batch.source, batch.decoder_input)
        rows = self.runtime.loss_rows
        parts = [
            model.output_head(states).float().log_softmax(dim=1).gather(1, ids[:, None])
            for states, ids in zip(hidden.split(rows), batch.target.ids.split(rows), strict=True)
        ]
        return torch.cat(parts).flatten()

    @cached_property
    def _continues_word(self) -> Tensor:
        flags = [self.tokenizer.continues_word(token) for token in range(len(self.tokenizer))]
        return torch.tensor(flags, device=self.runtime.device)

    def _batches(self, sizes: list[int], usual: int, batch_size: int | None) -> Iterator[list[int]]:
        room = max(batch_size or 0, self.runtime.search_sentences) * usual
        # Short sentences cache little, but their logits take as much room as any.
        most = None if self.runtime.is_cpu else 2 * self.runtime.search_sentences
        return batches_by_size(sizes, room, batch_size or most)

    def _map(
        self, function: Work[Item, Result], items: Sequence[Item], batches: list[list[int]]
    ) -> list[Result]:
        """Do the work in these batches, and give the results in the order of the items."""
        results = self.runtime.map(
            lambda batch: self._run_or_halve(function, [items[index] for index in batch]), batches
        )
        by_index = dict(zip(chain(*batches), chain(*results), strict=True))
        return [by_index[index] for index in range(len(items))]

    def _run_or_halve(self, function: Work[Item, Result], items: list[Item]) -> list[Result]:
        """Do the work on one batch. If memory runs out, do it on each half."""
        try:
            with self.runtime.batch(), self.runtime.inference(), self.runtime.autocast():
                return function(items)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        # The retry is outside `except`, whose traceback keeps the failed batch's tensors alive.
        gc.collect()
        if len(items) == 1:
            raise RunError(
                f"{self.runtime.device} has too little memory for even one sentence. Free some, "
                "or try a smaller beam or the CPU."
            )
        halves = items[: len(items) // 2], items[len(items) // 2 :]
        return [result for half in halves for result in self._run_or_halve(function, half)]


class EnsembleState:
    """Several models that write one translation, by the mean of their probabilities."""

    def __init__(self, states: Sequence[DecodingState]) -> None:
        self.states = states

    def step(self, tokens: Tensor) -> Tensor:
        return log_of_mean([state.step(tokens) for state in self.states])

    def reorder(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        for state in self.states:
            state.reorder(kept_sentences, parents)


class TaggedState:
    """Feeds the target's tags to the decoder before a search's first step."""

    def __init__(self, state: DecodingState, tags: Sequence[int]) -> None:
        self.state = state
        self.tags = list(tags)

    def step(self, tokens: Tensor) -> Tensor:
        while self.tags:
            self.state.step(tokens)
            beams = torch.arange(tokens.size(1), device=tokens.device)
            self.state.reorder(None, beams.expand_as(tokens))
            tokens = torch.full_like(tokens, self.tags.pop(0))
        return self.state.step(tokens)

    def reorder(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        self.state.reorder(kept_sentences, parents)


def log_of_mean(log_probs: list[Tensor]) -> Tensor:
    if len(log_probs) == 1:
        return log_probs[0]
    return torch.stack(log_probs).logsumexp(dim=0) - math.log(len(log_probs))
