import pytest

from nmt.config.settings import OptimSettings
from nmt.training.progress import Phase, Schedule

LINEAR = OptimSettings(schedule="linear", lr=1.0)


def learning_rate(settings, phase, step, seconds):
    return Schedule(settings, phase).learning_rate(step, seconds)


@pytest.mark.parametrize(("warmup", "peak"), [(None, 80), (200, 200)])
def test_the_cosine_falls_from_the_end_of_the_warm_up_to_zero(warmup, peak):
    settings = OptimSettings(schedule="cosine", lr=1.0, warmup_steps=warmup)
    steps = peak // 2, peak, peak + (1000 - peak) // 4, (peak + 1000) // 2, 1000
    rates = [learning_rate(settings, Phase(max_steps=1000), step, 0) for step in steps]
    assert rates == pytest.approx([0.5, 1, 0.854, 0.5, 0], abs=0.01)


@pytest.mark.parametrize("step", [1, 100, 4000, 4001, 100_000])
def test_the_papers_equation(step):
    settings = OptimSettings(schedule="inverse_sqrt", warmup_steps=4000, lr=(512 * 4000) ** -0.5)
    expected = 512**-0.5 * min(step**-0.5, step * 4000**-1.5)
    assert learning_rate(settings, Phase(max_steps=100_000), step, 0) == pytest.approx(expected)


def test_the_linear_schedule_follows_steps_and_minutes_alike():
    for share, expected in {0.04: 0.5, 0.2: 1, 0.7: 0.5, 1: 0}.items():
        by_steps = learning_rate(LINEAR, Phase(max_steps=1000), round(1000 * share), 9e9)
        by_time = learning_rate(LINEAR, Phase(max_minutes=10), 7, 600 * share)
        assert (by_steps, by_time) == pytest.approx((expected, expected), abs=0.01)


def test_a_single_step_has_a_rate():
    assert learning_rate(LINEAR, Phase(max_steps=1), 1, 0) > 0.5


def test_a_larger_budget_warms_up_again_and_decays_to_its_own_end():
    phase = Phase(max_steps=3000, first_step=1000, first_learning_rate=0.01)
    rates = [learning_rate(LINEAR, phase, step, 0) for step in (1001, 1500, 3000)]
    assert rates == pytest.approx([0.01, 1, 0], abs=0.01)
