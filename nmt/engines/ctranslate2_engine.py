"""Search with CTranslate2, on an export or a converted model. This needs no torch."""

import ctypes
import importlib.util
import math
import os
import weakref
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from nmt.config.options import Options
from nmt.config.settings import BeamSettings
from nmt.corpus.pairs import IdPair
from nmt.engines import batches_by_size
from nmt.engines.openmp import warn_if_both_are_loaded
from nmt.engines.single_sentences import SingleSentences
from nmt.search.query import Hypothesis, Query, best_first, with_runners_up
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.progress_bar import advance
from nmt.system.workers import usable_cores
from nmt.text.tokenizer import EOS, Tokenizer

NUMBER_TYPES = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16", "int8": "int8"}
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}
_MOST_THREADS = 4  # on one sentence
# Sampling is left out, since its draws depend on the batch and on its threads, whatever the seed.
_OPTIONS = {
    *BeamSettings.model_fields,
    "batch_size",
    "min_length_ratio",
    "n_best",
    "no_repeat_ngram",
}


def is_installed() -> bool:
    """It is a dependency only on the platforms for which it has a wheel."""
    return importlib.util.find_spec("ctranslate2") is not None


def import_ctranslate2() -> ModuleType:
    try:
        return importlib.import_module("ctranslate2")
    except ModuleNotFoundError:
        raise UserError("this needs CTranslate2. Run: pip install ctranslate2") from None


class CTranslate2Engine:
    can_force_phrases = False

    def __init__(self, folder: Path, tokenizer: Tokenizer, device: str, precision: str) -> None:
        """With the precision `auto`, it computes in the precision that the export has."""
        kind, index = _find_device(device, import_ctranslate2().get_cuda_device_count())
        warn_if_both_are_loaded()
        try:
            self.translator = _open(folder, kind, index, precision)
        except UserError as error:
            if not (device == "auto" and kind == "cuda"):
                raise
            log.warning(
                f"{error} So the CPU does the work. Naming the device cpu ends this warning."
            )
            self.translator = _open(folder, kind := "cpu", 0, precision)
        self.is_cpu = kind == "cpu"
        self.batch_tokens = _BATCH_TOKENS[kind]
        threads = min(usable_cores(), _MOST_THREADS)
        threaded = partial(_open_again, folder, _stamp(folder), precision, threads)
        has_more = self.is_cpu and threads > _usual_threads()[1]
        self.singles = SingleSentences(self.translator, threaded) if has_more else None
        self.tokenizer = tokenizer
        self._process = os.getpid()
        _keep_in_forks(self)
        space = tokenizer.space_id
        # A bare space must be followed by text. That also rules out an empty translation.
        banned = [*([token] for token in tokenizer.banned_ids), [space, EOS], [space, space]]
        self.banned = [tokenizer.pieces_of(sequence) for sequence in banned]

    @property
    def is_forked(self) -> bool:
        """Whether this process is a fork of the one that has CTranslate2's threads."""
        return os.getpid() != self._process

    def unsupported(self, options: Options) -> list[str]:
        return [name for name in options.in_use() if name not in _OPTIONS]

    def parallel_searches(self, options: Options) -> int:
        return 2  # it searches outside the GIL, for one while Python works for the other

    def search(self, queries: Sequence[Query], options: Options) -> list[list[Hypothesis]]:
        # CTranslate2 has one minimum length for all sentences of a call.
        by_minimum = defaultdict[int, list[int]](list)
        by_place = dict[int, list[Hypothesis]]()
        for n, query in enumerate(queries):
            by_minimum[max(1, query.min_length(options))].append(n)
        for minimum, places in by_minimum.items():
            group = [queries[n] for n in places]
            by_place.update(zip(places, self._search(group, options, minimum), strict=True))
        return [by_place[n] for n in range(len(queries))]

    def _search(
        self, queries: Sequence[Query], options: Options, min_length: int
    ) -> list[list[Hypothesis]]:
        caps = [query.length_cap(options) for query in queries]
        tags = queries[0].tags.target
        with self._translator_for(queries) as translator:
            results = self._in_batches(
                translator.translate_batch,
                [[query.tagged_source, list(tags)][: 1 + bool(tags)] for query in queries],
                options.batch_size,
                beam_size=options.beam,
                num_hypotheses=options.beam,
                length_penalty=0,  # its formula is not the paper's, so we rank by ours below
                return_scores=True,
                suppress_sequences=self.banned,
                no_repeat_ngram_size=options.no_repeat_ngram or 0,
                min_decoding_length=len(tags) + min_length,
                max_decoding_length=len(tags) + max(caps),
            )
        return [
            self._ranked(query, result, cap, options)
            for query, result, cap in zip(queries, results, caps, strict=True)
        ]

    def _translator_for(self, queries: Sequence[Query]) -> AbstractContextManager[Any]:
        if self.singles and len(queries) == 1 and not self.is_forked:
            return self.singles.translator(len(queries[0].source) + 1)
        return nullcontext(self.translator)

    def score(self, pairs: Sequence[IdPair], batch_size: int | None) -> list[list[float]]:
        results = self._in_batches(self.translator.score_batch, pairs, batch_size)
        return [result.log_probs for result in results]

    def _in_batches(
        self, submit: Any, items: Sequence[Sequence[list[int]]], size: int | None, **options: Any
    ) -> list[Any]:
        """Each item's result. CTranslate2 cannot be stopped, so it gets a few small batches."""
        if self.is_forked:
            raise UserError(
                "CTranslate2's threads do not survive a fork. Call Translator.load in each worker, "
                "after the fork."
            )
        results = dict[int, Any]()
        waiting = deque[list[tuple[int, Any]]]()
        lengths = [max(map(len, item)) + 1 for item in items]

        def collect() -> None:
            for n, future in waiting.popleft():
                results[n] = future.result()
                advance(lengths[n] * ("beam_size" in options), "source tokens")

        room = self.batch_tokens * 4 // max(4, options.get("beam_size", 1))
        for batch in batches_by_size(lengths, room, size):
            pieces = ([self.tokenizer.pieces_of(ids) for ids in items[n]] for n in batch)
            # Without max_input_length=0, it would cut long sentences short.
            coming = submit(
                *zip(*pieces, strict=True), asynchronous=True, max_input_length=0, **options
            )
            waiting.append(list(zip(batch, coming, strict=True)))
            if len(waiting) > self.translator.num_translators:
                collect()
        while waiting:
            collect()
        return [results[n] for n in range(len(items))]

    def _ranked(self, query: Query, result: Any, cap: int, options: Options) -> list[Hypothesis]:
        """Rank one sentence's hypotheses by our length penalty.

        Some must be scored again. CTranslate2 has one length cap for all sentences, so we cut those
        that are too long. When it blocks n-grams, it gives their probability to other tokens.
        """
        ended = []
        unscored = []
        forced = len(query.tags.target)
        for tagged, log_probability in zip(result.hypotheses, result.scores, strict=True):
            pieces = tagged[forced:]
            ids = self.tokenizer.ids_of(pieces[:cap])
            if not math.isfinite(log_probability):
                continue
            if len(pieces) < cap and not options.no_repeat_ngram:
                ended.append((ids, log_probability))
            else:
                unscored.append(ids)
        if unscored:
            scores = self.score(
                [query.tags.added_to((query.source, ids)) for ids in unscored], None
            )
            ended += zip(unscored, (sum(score[forced:]) for score in scores), strict=True)
        hypotheses = (Hypothesis.scored(*candidate, options.length_penalty) for candidate in ended)
        return with_runners_up(best_first(hypotheses, options.n_best, self.tokenizer.decode), ended)


def _keep_in_forks(engine: CTranslate2Engine) -> None:
    """A fork must never free the translator, which would wait for its threads for ever."""
    alive = weakref.ref(engine)

    def keep() -> None:
        if living := alive():
            ctypes.pythonapi.Py_IncRef(ctypes.py_object((living.translator, living.singles)))

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=keep)


def _usual_threads() -> tuple[int, int]:
    """Workers, and threads for each. Workers are faster on a file, and threads on a sentence."""
    threads = math.isqrt(usable_cores())
    return usable_cores() // threads, threads


def _open(
    folder: Path, kind: str, index: int, precision: str, split: tuple[int, int] | None = None
) -> Any:
    ctranslate2 = import_ctranslate2()
    (workers, threads) = split or _usual_threads()
    try:
        supported = ctranslate2.get_supported_compute_types(kind, index)
        if precision != "auto" and NUMBER_TYPES[precision] not in supported:
            usable = [ours for ours, theirs in NUMBER_TYPES.items() if theirs in supported]
            raise UserError(
                f"CTranslate2 cannot compute in {precision} on this {kind} device. "
                f"It can in {', '.join(usable)}."
            )
        # Opening sets the calling thread's OpenMP thread count, which would affect torch too.
        with ThreadPoolExecutor(1) as opener:
            translator = opener.submit(
                ctranslate2.Translator,
                str(folder),
                kind,
                device_index=index,
                compute_type=NUMBER_TYPES.get(precision, "default"),
                inter_threads=workers if kind == "cpu" else 1,
                intra_threads=threads,
            ).result()
        if kind == "cuda":  # it loads cuBLAS only for its first product
            translator.translate_batch([["."]], max_decoding_length=1)
    except (RuntimeError, ValueError) as error:
        needs = " It needs CUDA 12's cuBLAS, which torch may not bring." * ("cublas" in str(error))
        raise UserError(
            f"CTranslate2 cannot open the export in {folder} on {kind}: {error}.{needs}"
        ) from None
    return translator


def _stamp(folder: Path) -> int:
    return (folder / "model.bin").stat().st_mtime_ns


def _open_again(folder: Path, stamp: int, precision: str, threads: int) -> Any:
    """None if the model has been removed or replaced since it was first opened."""
    with suppress(OSError, UserError):
        if _stamp(folder) == stamp:
            return _open(folder, "cpu", 0, precision, (1, threads))
    return None


def _find_device(name: str, gpus: int) -> tuple[str, int]:
    kind, _, index = name.partition(":")
    if kind == "cpu" or (kind == "auto" and not gpus):
        return "cpu", 0
    if kind not in ("auto", "cuda") or int(index or 0) >= gpus:
        raise UserError(f"CTranslate2 cannot use device {name} here. Try auto or cpu.")
    return "cuda", int(index or 0)
