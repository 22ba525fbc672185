"""Our own search, on torch. The models should be in evaluation mode."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import TypeVar

import torch
from torch import Tensor

from nmt.batch import Batch, Packed
from nmt.config.options import Options
from nmt.device import Runtime
from nmt.engines.interface import IdPair
from nmt.errors import RunError
from nmt.hardware import is_out_of_memory
from nmt.models.interface import TranslationModel
from nmt.models.linear import linear
from nmt.search.beam import beam_search
from nmt.search.constraints import Constrained, beam_width
from nmt.search.ensemble import EnsembleState, log_of_mean
from nmt.search.hypothesis import Hypothesis
from nmt.search.query import Query
from nmt.search.rules import TokenRules
from nmt.search.sampling import Sampling
from nmt.search.selection import Likeliest, Selection
from nmt.tokenizer import Tokenizer

Item = TypeVar("Item")
Result = TypeVar("Result")

# Long sentences and wide beams get smaller batches, so that memory stays bounded.
_CACHED_TOKENS_PER_SENTENCE = 400
_SCORED_TOKENS_PER_SENTENCE = 32


class TorchEngine:
    can_force_phrases = can_sample = True

    def __init__(
        self, models: Sequence[TranslationModel], tokenizer: Tokenizer, runtime: Runtime
    ) -> None:
        """Several models make an ensemble."""
        self.models = [model.to(runtime.device) for model in models]
        self.tokenizer, self.runtime = tokenizer, runtime
        banned = torch.tensor(tokenizer.unspeakable_ids, device=runtime.device)
        self.rules = TokenRules(banned, tokenizer.space_id)

    def search(self, queries: Sequence[Query], options: Options) -> list[list[Hypothesis]]:
        sizes = [beam_width(query, options) * query.length_cap(options) for query in queries]
        batches = list(self._batches(sizes, _CACHED_TOKENS_PER_SENTENCE, options.batch_size))
        draws = [
            self._map(partial(self._search_batch, options=options, draw=draw), queries, batches)
            for draw in range(options.n_best if options.sample else 1)
        ]
        return [list(chain(*found)) for found in zip(*draws, strict=True)]

    def score(self, pairs: Sequence[IdPair], batch_size: int | None) -> list[list[float]]:
        sizes = [max(map(len, pair)) + 1 for pair in pairs]
        batches = list(self._batches(sizes, _SCORED_TOKENS_PER_SENTENCE, batch_size))
        return self._map(self._score_batch, pairs, batches)

    def _search_batch(
        self, queries: list[Query], options: Options, draw: int
    ) -> list[list[Hypothesis]]:
        selection: Selection = Likeliest(options.beam)
        if options.sample:
            selection = Sampling(queries, options, draw, self.runtime.device)
        elif any(query.phrases for query in queries):
            selection = Constrained(queries, options, self._continues_word)
        source = Packed.from_sentences([query.source for query in queries]).to(self.runtime.device)
        state = EnsembleState([model.start(source) for model in self.models])
        caps = [query.length_cap(options) for query in queries]
        return beam_search(state, selection, caps, options, self.rules, self.tokenizer.decode)

    def _score_batch(self, pairs: list[IdPair]) -> list[list[float]]:
        batch = Batch(*map(Packed.from_sentences, zip(*pairs, strict=True))).to(self.runtime.device)
        log_probs = log_of_mean([self._forced(model, batch) for model in self.models]).cpu()
        return [part.tolist() for part in log_probs.split([len(ids) + 1 for _, ids in pairs])]

    def _forced(self, model: TranslationModel, batch: Batch) -> Tensor:
        """Each target token's log-probability. Logits exist for a few rows at a time."""
        hidden, rows = model(batch.source, batch.decoder_input), self.runtime.loss_rows
        parts = [
            linear(states, model.output_weight).float().log_softmax(dim=1).gather(1, ids[:, None])
            for states, ids in zip(hidden.split(rows), batch.target.ids.split(rows), strict=True)
        ]
        return torch.cat(parts).flatten()

    @cached_property
    def _continues_word(self) -> Tensor:
        flags = [self.tokenizer.continues_word(token) for token in range(len(self.tokenizer))]
        return torch.tensor(flags, device=self.runtime.device)

    def _batches(
        self, sizes: list[int], usual_size: int, batch_size: int | None
    ) -> Iterator[list[int]]:
        """The indices of items of like size, largest first."""
        order = sorted(range(len(sizes)), key=lambda index: -sizes[index])
        room = max(batch_size or 0, self.runtime.search_sentences) * usual_size
        start = 0
        while start < len(order):
            fitting = max(1, room // sizes[order[start]])
            batch = order[start : start + min(fitting, batch_size or fitting)]
            yield batch
            start += len(batch)

    def _map(
        self,
        work: Callable[[list[Item]], list[Result]],
        items: Sequence[Item],
        batches: list[list[int]],
    ) -> list[Result]:
        """Do the work in these batches, and give the results in the order of the items."""
        results = self.runtime.map(
            lambda batch: self._whole_or_halved(work, [items[index] for index in batch]), batches
        )
        by_index = dict(zip(chain(*batches), chain(*results), strict=True))
        return [by_index[index] for index in range(len(items))]

    def _whole_or_halved(
        self, work: Callable[[list[Item]], list[Result]], items: list[Item]
    ) -> list[Result]:
        try:
            with torch.inference_mode(), self.runtime.computing():
                return work(items)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        # Outside the handler, whose traceback would keep the failed batch's tensors alive.
        if len(items) == 1:
            raise RunError(
                f"{self.runtime.device} has too little memory for even one sentence. Free some, "
                "or try a smaller beam or the CPU."
            )
        halves = items[: len(items) // 2], items[len(items) // 2 :]
        return [result for half in halves for result in self._whole_or_halved(work, half)]
