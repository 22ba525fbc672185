"""How many tokens go through the model at once: estimated, tried, and lowered at need."""

import logging
from contextlib import suppress

import numpy as np
import torch

from nmt.config.settings import Settings
from nmt.data.batching import pieces
from nmt.data.id_store import EncodedPairs
from nmt.device import Runtime
from nmt.errors import PieceTooLarge
from nmt.models.interface import TranslationModel
from nmt.run_dir import RunDir
from nmt.training.memory import fitting_piece_tokens
from nmt.training.update import batch_loss, blaming_size

log = logging.getLogger(__name__)

_COPIES_TO_COME = 3  # of the weights: the optimiser's two moments, and DDP's bucket


def first_piece_tokens(
    settings: Settings, run: RunDir, model: TranslationModel, pairs: EncodedPairs, runtime: Runtime
) -> int:
    vocab_size = model.output_weight.size(0)
    tokens = settings.train.piece_tokens or fitting_piece_tokens(
        settings.model, model.count_parameters(), vocab_size, runtime
    )
    if learnt := run.read_piece_tokens().get(str(runtime)):
        tokens = min(tokens, learnt)
        log.info(f"Memory ran out earlier, so pieces have at most {tokens:,} tokens.")
    if runtime.is_cpu:  # there, the system kills a process before torch can object
        return tokens
    return tried_piece_tokens(tokens, settings.train.batch_tokens, model, pairs, runtime)


def tried_piece_tokens(
    tokens: int, batch_tokens: int, model: TranslationModel, pairs: EncodedPairs, runtime: Runtime
) -> int:
    """Lower the size until a piece full of the longest pair goes forward and backward."""
    longest = int(np.argmax(pairs.source.lengths + pairs.target.lengths))
    update = np.full(max(1, batch_tokens // int(pairs.target.lengths[longest])), longest)
    ballast = [torch.empty_like(each) for each in [*model.parameters()] * _COPIES_TO_COME]
    try:
        while True:
            piece = next(pieces(pairs, update, tokens))
            try:
                with blaming_size(piece, runtime):
                    batch_loss(model, model.output_weight, piece, 0.1, runtime)[0].backward()
                return tokens
            except PieceTooLarge as error:
                tokens = error.smaller_tokens
    finally:
        ballast.clear()
        model.zero_grad()


def remember_piece_tokens(run: RunDir, runtime: Runtime, tokens: int) -> None:
    """Any process of a team may write this. On another machine, it may not see the run."""
    with suppress(FileNotFoundError):
        run.write_piece_tokens(run.read_piece_tokens() | {str(runtime): tokens})
