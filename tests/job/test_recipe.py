import pytest

from nmt.config.request import Request, check
from nmt.corpus.text_store import TextSummary
from nmt.job import recipe
from nmt.job.budget import Facts
from nmt.job.vocabulary import vocab_size_for

CPU = {"flops": 65e9, "on_cpu": True}
GPU = {"flops": 30e12, "on_cpu": False}


def plan(pairs, length=15, device=CPU, vocab_size=4000, **given):
    values = {key.replace("__", "."): value for key, value in given.items()}
    tokens = pairs * length
    facts = Facts(pairs, tokens, tokens, vocab_size, vocab_size, min(2000, pairs // 20), **device)
    return recipe.complete(Request(check(values), frozenset(values)), facts)


def test_a_tiny_corpus_gets_a_tiny_model_with_much_dropout_and_enough_steps():
    for device in (CPU, GPU):
        chosen = plan(500, device=device).settings
        assert chosen.model.d_model <= 96
        assert chosen.model.dropout >= 0.2
        assert 300 <= chosen.train.max_steps <= 5000


def test_five_million_pairs_get_a_model_that_fits_the_device():
    on_gpu = plan(5_000_000, 28, GPU, 32_000).settings
    assert on_gpu.model.d_model >= 512
    assert on_gpu.train.batch_tokens == 25_000
    on_cpu = plan(5_000_000, 28, CPU, 32_000).settings
    assert on_cpu.model.d_model <= 192
    assert on_cpu.model.dropout == 0


def test_a_larger_budget_never_gets_a_smaller_model():
    widths = [plan(200_000, train__max_minutes=2**n).settings.model.d_model for n in range(14)]
    assert widths == sorted(widths)
    assert widths[0] < widths[-1]


def test_the_learning_rate_falls_faster_beyond_width_256():
    rates = [plan(200_000, model__d_model=w).settings.optim.lr for w in (128, 256, 512, 1024)]
    assert rates == pytest.approx([7e-3, 5e-3, 2.5e-3, 1.25e-3], rel=0.02)


def test_long_sentences_still_share_an_update():
    assert plan(20_000, 120, train__max_minutes=2).settings.train.batch_tokens >= 10 * 120


def test_a_step_budget_does_not_depend_on_the_machines_speed():
    slow, fast = (
        plan(3_000_000, device={"flops": flops, "on_cpu": True}, train__max_steps=9000).settings
        for flops in (1e9, 1e12)
    )
    assert slow == fast


def test_r_drop_is_only_for_many_epochs_and_its_time_is_planned_for():
    short, long = (plan(5000, train__max_minutes=minutes) for minutes in (2, 30))
    assert short.settings.train.consistency == 0 < long.settings.train.consistency
    without = plan(5000, train__max_minutes=30, train__consistency=0)
    assert long.budget.tokens < 0.6 * without.budget.tokens
    assert not plan(5000, train__max_minutes=30, model__dropout=0).settings.train.consistency


def test_a_small_corpus_spends_a_long_budget_on_r_drop_and_not_on_width():
    small, large = (plan(n, train__max_minutes=120).settings for n in (29_000, 200_000))
    assert small.model.d_model < large.model.d_model
    assert small.train.consistency > 0 == large.train.consistency


def test_either_activation_gets_about_the_same_number_of_weights():
    gated = plan(29_000).settings.model
    plain = plan(29_000, model__activation="relu").settings.model
    assert (gated.activation, plain.activation) == ("swiglu", "relu")
    assert 3 * gated.d_ff == pytest.approx(2 * plain.d_ff, rel=0.15)


def test_what_the_user_gave_stands():
    chosen = plan(29_000, model__dropout=0.25, optim__name="adam", train__max_minutes=5)
    assert (chosen.settings.model.dropout, chosen.settings.optim.name) == (0.25, "adam")
    assert chosen.settings.train.max_steps is None
    assert not {"model.dropout", "optim.name"} & chosen.chosen.keys()


@pytest.mark.parametrize(
    "given", [{"model__heads": 7}, {"model__d_model": 100}, {"model__d_model": 33}]
)
def test_the_open_half_of_a_shape_fits_the_given_half(given):
    model = plan(29_000, **given).settings.model
    assert model.d_model % model.heads == 0


def test_the_papers_schedule_gets_the_papers_rate():
    given = {"optim__schedule": "inverse_sqrt", "optim__warmup_steps": 4000, "model__d_model": 512}
    assert plan(29_000, **given).settings.optim.lr == pytest.approx((512 * 4000) ** -0.5, rel=1e-3)


def vocabulary(characters, alphabet=100, device=GPU, **values):
    text = TextSummary(0, {}, {}, {}, characters, alphabet, [characters // 250])
    return vocab_size_for(check(values), [text], *device.values())


def test_the_vocabulary_grows_with_the_text_and_its_alphabet():
    small = vocabulary(60_000, 70)
    assert small < 1500 < vocabulary(4_000_000) < vocabulary(4_000_000, 3000) < 10_000
    assert 30_000 < vocabulary(1_400_000_000, 3000) < 37_000


def test_a_narrow_model_gets_a_small_vocabulary_however_large_the_corpus():
    short, long = (
        vocabulary(300_000_000, device=CPU, **{"train.max_minutes": minutes})
        for minutes in (20, 2000)
    )
    assert short < 12_000 < long


def test_a_run_of_few_epochs_gets_more_pieces_than_a_run_of_many():
    short, long = (vocabulary(9_000_000, **{"train.max_epochs": epochs}) for epochs in (10, 60))
    assert long < 9000 < 14_000 < short
    assert vocabulary(600_000, **{"train.max_epochs": 10}) == vocabulary(600_000)


def test_only_a_cpu_with_a_large_vocabulary_samples_the_softmax():
    assert plan(200_000, vocab_size=8000).settings.train.sampled_softmax
    assert not plan(200_000, vocab_size=2000).settings.train.sampled_softmax
    assert not plan(200_000, device=GPU, vocab_size=8000).settings.train.sampled_softmax


def test_a_large_validation_set_is_translated_seldom():
    train = plan(5_000_000, 28, CPU, 32_000).settings.train
    assert train.valid_every * train.batch_tokens > 20 * 2000 * 28


def test_weight_decay_is_strong_only_in_a_short_run_of_several_epochs():
    def decay(pairs, minutes):
        return plan(pairs, train__max_minutes=minutes).settings.optim.weight_decay

    assert decay(12_000, 3) > 2 * decay(12_000, 60)
    assert decay(12_000, 3) > decay(2_000_000, 3) == 0.05


def test_a_given_length_ratio_keeps_the_papers_allowance():
    chosen = plan(29_000).settings.search
    given = plan(29_000, search__max_length_ratio=1.0)
    assert (chosen.max_length_ratio, chosen.max_extra_tokens) == (2.0, 10)
    assert given.settings.search.max_extra_tokens == 50


def test_a_short_run_that_asks_for_r_drop_gets_the_dropout_that_it_needs():
    assert plan(200_000, train__max_minutes=1).settings.model.dropout == 0
    assert plan(200_000, train__max_minutes=1, train__consistency=2).settings.model.dropout > 0


def test_varied_pairs_are_regrouped_and_a_gpu_writes_checkpoints_by_time():
    def chosen(device, **given):
        train = plan(30_000, device=device, **given).settings.train
        return train.regroup, train.checkpoint_minutes

    assert chosen(GPU) == (True, 10)
    assert chosen(GPU, train__augment=False, tokenizer__dropout=0.1) == (True, 10)
    assert chosen(GPU, train__augment=False, train__save_every=50) == (False, None)
    assert chosen(CPU) == (True, None)
    assert chosen(CPU, train__max_steps=200) == (False, None)


def test_only_long_sentences_get_sinusoids_beside_rotary_positions():
    assert plan(30_000, length=12).settings.model.positions == "rotary"
    assert plan(30_000, length=30).settings.model.positions == "sinusoidal+rotary"
