"""Search with CTranslate2, on an export. This needs no torch."""

import importlib
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any

from nmt.config.settings import SearchSettings
from nmt.errors import UserError
from nmt.search.hypothesis import Hypothesis, best_first, length_cap
from nmt.tokenizer import EOS, Tokenizer
from nmt.workers import usable_cores

NUMBER_TYPES = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16", "int8": "int8"}
_BATCH_TOKENS = 1024


def import_ctranslate2() -> ModuleType:
    try:
        return importlib.import_module("ctranslate2")
    except ModuleNotFoundError:
        raise UserError(
            'this needs CTranslate2. In the clone of nmt, run: pip install ".[ctranslate2]"'
        ) from None


class CTranslate2Engine:
    def __init__(self, folder: Path, tokenizer: Tokenizer, device: str, precision: str) -> None:
        """With the precision `auto`, it computes in the export's own."""
        ctranslate2 = import_ctranslate2()
        kind, index = _find_device(device, ctranslate2.get_cuda_device_count())
        supported = ctranslate2.get_supported_compute_types(kind, index)
        if precision != "auto" and NUMBER_TYPES[precision] not in supported:
            usable = [ours for ours, theirs in NUMBER_TYPES.items() if theirs in supported]
            raise UserError(
                f"CTranslate2 cannot compute in {precision} on this {kind} device. "
                f"It can in {', '.join(usable)}."
            )
        # Workers that take a batch each are faster on a file, and threads on a single sentence.
        threads = math.isqrt(usable_cores())
        try:
            # It sets the OpenMP threads of the thread that opens it, and torch would obey that too.
            with ThreadPoolExecutor(1) as opener:
                self.translator = opener.submit(
                    ctranslate2.Translator,
                    str(folder),
                    kind,
                    device_index=index,
                    compute_type=NUMBER_TYPES.get(precision, "default"),
                    inter_threads=usable_cores() // threads if kind == "cpu" else 1,
                    intra_threads=threads,
                ).result()
        except (RuntimeError, ValueError) as error:
            raise UserError(f"CTranslate2 cannot open the export in {folder}: {error}") from None
        self.tokenizer = tokenizer
        space = tokenizer.space_id
        # A bare space stands only before text, so these two also rule out an empty translation.
        banned = [*([each] for each in tokenizer.unspeakable_ids), [space, EOS], [space, space]]
        self.banned = [tokenizer.pieces_of(sequence) for sequence in banned]

    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, batch_size: int | None = None
    ) -> list[list[Hypothesis]]:
        caps = [length_cap(len(source), settings) for source in sources]
        source_pieces = [self.tokenizer.pieces_of(source) for source in sources]
        results = self.translator.translate_batch(
            source_pieces,
            max_batch_size=batch_size or _BATCH_TOKENS,
            batch_type="examples" if batch_size else "tokens",
            beam_size=settings.beam,
            num_hypotheses=settings.beam,
            length_penalty=0,  # its formula is not the paper's, so we rank by ours below
            return_scores=True,
            suppress_sequences=self.banned,
            max_input_length=0,
            max_decoding_length=max(caps, default=1),
        )
        return [
            self._ranked(source, result, cap, settings.length_penalty)
            for source, result, cap in zip(source_pieces, results, caps, strict=True)
        ]

    def _ranked(self, source: list[str], result: Any, cap: int, alpha: float) -> list[Hypothesis]:
        """It has one cap for all sentences. What reaches a sentence's own is cut and rescored."""
        ended, cut = [], []
        for pieces, log_probability in zip(result.hypotheses, result.scores, strict=True):
            if math.isfinite(log_probability) and len(pieces) < cap:
                ended.append((pieces, log_probability))
            elif math.isfinite(log_probability) and pieces[:cap] not in cut:
                cut.append(pieces[:cap])
        if cut:
            scores = self.translator.score_batch([source] * len(cut), cut, max_input_length=0)
            ended += zip(cut, (sum(each.log_probs) for each in scores), strict=True)
        ids_of = self.tokenizer.ids_of
        return best_first([Hypothesis.scored(ids_of(each), total, alpha) for each, total in ended])


def _find_device(name: str, gpus: int) -> tuple[str, int]:
    kind, _, index = name.partition(":")
    if kind == "cpu" or (kind == "auto" and not gpus):
        return "cpu", 0
    if kind not in ("auto", "cuda") or int(index or 0) >= gpus:
        raise UserError(f"CTranslate2 cannot use device {name} here. Try auto or cpu.")
    return "cuda", int(index or 0)
