from nmt.training.progress import Progress, Validation
from nmt.training.schedule import Leg


def test_bleu_picks_the_weights_and_either_measure_renews_the_patience():
    progress, seen = Progress(leg=Leg(100, None)), []
    for step, (bleu, perplexity) in enumerate([(5, 50), (4, 40), (4, 45), (5, 48), (3, 60)], 1):
        is_best = progress.note_validation(Validation(step=step, bleu=bleu, perplexity=perplexity))
        seen.append((is_best, progress.stale_validations))
    assert seen == [(True, 0), (False, 0), (False, 1), (True, 0), (False, 1)]
    assert progress.best.step == 4
