"""Our own search, on torch."""

from collections.abc import Iterator, Sequence
from itertools import chain

import torch

from nmt.batch import Packed
from nmt.config.settings import SearchSettings
from nmt.device import Runtime, is_out_of_memory
from nmt.errors import RunError
from nmt.models.interface import TranslationModel
from nmt.search.beam import beam_search
from nmt.search.hypothesis import Hypothesis, length_cap
from nmt.search.rules import TokenRules
from nmt.tokenizer import Tokenizer

# Long sentences and wide beams get smaller batches, so that the cache stays bounded.
_CACHED_TOKENS_PER_SENTENCE = 400


class TorchEngine:
    def __init__(self, model: TranslationModel, tokenizer: Tokenizer, runtime: Runtime) -> None:
        self.model = model.to(runtime.device)
        self.runtime = runtime
        banned = torch.tensor(tokenizer.unspeakable_ids, device=runtime.device)
        self.rules = TokenRules(banned, tokenizer.space_id)

    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, batch_size: int | None = None
    ) -> list[list[Hypothesis]]:
        """Each source's hypotheses, best first. The model should be in evaluation mode."""
        batches = list(self._batches([len(source) for source in sources], settings, batch_size))
        results = self.runtime.map(
            lambda batch: self._search_or_halve([sources[index] for index in batch], settings),
            batches,
        )
        found = dict(zip(chain(*batches), chain(*results), strict=True))
        return [found[index] for index in range(len(sources))]

    def _search_or_halve(
        self, sources: list[list[int]], settings: SearchSettings
    ) -> list[list[Hypothesis]]:
        try:
            return self._search_batch(sources, settings)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        # Outside the handler, whose traceback would keep the failed batch's tensors alive.
        if len(sources) == 1:
            raise RunError(
                f"{self.runtime.device} has too little memory for even one sentence. Free some, "
                "or try a smaller beam or the CPU."
            )
        halves = sources[: len(sources) // 2], sources[len(sources) // 2 :]
        return [found for half in halves for found in self._search_or_halve(half, settings)]

    @torch.inference_mode()
    def _search_batch(
        self, sources: list[list[int]], settings: SearchSettings
    ) -> list[list[Hypothesis]]:
        with self.runtime.computing():
            state = self.model.start(Packed.from_sentences(sources).to(self.runtime.device))
            return beam_search(state, [len(source) for source in sources], settings, self.rules)

    def _batches(
        self, lengths: list[int], settings: SearchSettings, batch_size: int | None
    ) -> Iterator[list[int]]:
        """The indices of sentences of like length, longest first."""
        order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
        room = max(batch_size or 0, self.runtime.search_sentences) * _CACHED_TOKENS_PER_SENTENCE
        start = 0
        while start < len(order):
            fitting = max(1, room // (settings.beam * length_cap(lengths[order[start]], settings)))
            batch = order[start : start + min(fitting, batch_size or fitting)]
            yield batch
            start += len(batch)
