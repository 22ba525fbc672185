from nmt.config.settings import TrainSettings
from nmt.training.progress import Phase, Progress, Validation


def test_bleu_picks_the_weights_and_either_measure_renews_the_patience():
    progress = Progress(phase=Phase(max_steps=100))
    seen = []
    for step, (bleu, perplexity) in enumerate([(5, 50), (4, 40), (4, 45), (5, 48), (3, 60)], 1):
        is_best = progress.note_validation(Validation(step=step, bleu=bleu, perplexity=perplexity))
        seen.append((is_best, progress.stale_validations))
    assert seen == [(True, 0), (False, 0), (False, 1), (True, 0), (False, 1)]
    assert progress.best.step == 4


def test_a_continued_run_is_not_judged_against_its_decayed_self():
    progress = Progress(phase=Phase(max_steps=100), step=100)
    progress.note_validation(Validation(step=100, bleu=30, perplexity=5))
    progress.set_budget(TrainSettings(max_steps=200))
    for step, perplexity in {110: 8, 120: 9, 130: 9, 160: 7, 190: 6}.items():
        progress.step = step
        assert not progress.note_validation(Validation(step=step, bleu=25, perplexity=perplexity))
        assert progress.stale_validations == 0


def test_only_a_time_budget_skips_a_validation_near_its_end():
    def is_near(phase, seconds):
        return Progress(phase=phase, seconds=seconds, validation_seconds=2).last_validation_is_near

    assert [is_near(Phase(max_minutes=1), seconds) for seconds in (30, 45)] == [False, True]
    assert not is_near(Phase(max_steps=100), 45)
