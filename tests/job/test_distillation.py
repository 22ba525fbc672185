import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from nmt.job import fitting
from nmt.job.distillation import Distillation
from nmt.job.initial_weights import start_from
from nmt.job.stages import synthetic
from nmt.store.model_config import ModelConfig
from nmt.store.run_dir import RunDir
from nmt.store.saving import save_model
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network
from nmt.training.update import Updater
from tests.helpers import assert_same_run, demo_lines, interrupt, tiny_model, write_sides


@pytest.fixture
def command(tiny_run, trained, monkeypatch):
    """Neither the languages nor the shape are named."""
    monkeypatch.setattr(synthetic, "_LINES_IN_A_PART", 100)
    shutil.copytree(trained / "model", "teacher")
    left_out = "model.", "data.source_lang", "data.target_lang", "search.engine"
    own = [each for each in tiny_run if not each.startswith(left_out)]
    return "train", *own, "train.teacher=teacher"


def synthetic_pairs(run):
    return [pair for part in RunDir(Path(run)).read_synthetic() for pair in part.pairs]


def test_a_student_learns_the_teachers_translations_and_is_compared(nmt, command, monkeypatch):
    jobs = []
    train = fitting._train
    monkeypatch.setattr(fitting, "_train", lambda job, group: jobs.append(job) or train(job, group))
    report = nmt(*command, "train.max_steps=4").out
    run = Path("runs/de-en-student")
    student = StoredModel.read(run)
    teacher = StoredModel.read(Path("teacher"))
    assert student.tokenizer.model == teacher.tokenizer.model
    assert student.config.architecture.d_model == teacher.config.architecture.d_model
    assert (student.config.search.beam, student.config.search.engine) == (1, "auto")

    (job,) = jobs
    decode = student.tokenizer.decode
    pairs = job.mix.open()
    trained_on = [(decode(a), decode(b)) for a, b in pairs.sentences(np.arange(len(pairs)))]
    real = trained_on[: len(pairs) // 2]
    made = trained_on[len(pairs) // 2 :]
    assert sorted(made) == sorted(synthetic_pairs(run))
    assert [source for source, _ in made] == [source for source, _ in real]
    assert len(set(made) - set(real)) > len(made) / 4
    assert job.mix.weights[0] == job.mix.weights[1]

    results = json.loads((run / "results.json").read_text())
    trials = {(e["model"], e["beam"], e["precision"]): e for e in results["distillation"]}
    assert trials["student", 1, "fp32"]["scores"]["bleu"] == results["test"]["bleu"]
    assert {("teacher", 4, "fp32"), ("teacher", 1, "int8"), ("student", 1, "int8")} < trials.keys()
    assert "teacher, beam 4" in report
    assert all(trial["scores"]["search"]["beam"] == key[1] for key, trial in trials.items())
    # The teacher was taken out of its run.
    for text in (report, card := (run / "card.md").read_text()):
        assert "Overlap: unknown" in text
    assert "distilled from teacher\n" in card


@pytest.mark.slow
def test_it_resumes_exactly_at_both_stages_without_the_original(nmt, command, monkeypatch):
    command = *command, "data.source_lang=de", "data.target_lang=en", "train.max_steps=8"
    nmt(*command, "run_dir=whole")
    for stage in (Distillation, "translate", 2), (Updater, "update", 5):
        with monkeypatch.context() as patched:
            interrupt(patched, *stage)
            nmt(*command, "run_dir=broken", status=143)
        shutil.rmtree("teacher", ignore_errors=True)
    assert "with the teacher" not in nmt(*command, "run_dir=broken").err
    assert synthetic_pairs("whole") == synthetic_pairs("broken") != []
    assert_same_run(Path("whole"), Path("broken"))


@pytest.mark.slow
def test_an_ensemble_teaches_within_its_share_of_the_time(nmt, command, monkeypatch):
    monkeypatch.setattr(Distillation, "budget_share", 1e-6)
    settings = "train.teacher=[teacher,teacher]", "train.max_minutes=0.01", "model.d_model=16"
    notices = nmt(*command, *settings, "run_dir=run").err
    assert "leaves no time" in notices
    assert "random weights" in notices
    run = RunDir(Path("run"))
    (part,) = run.read_synthetic()
    assert 0 < part.seconds < run.read_metrics()[0]["seconds"]


def test_a_shallower_model_takes_the_first_and_last_layers(tokenizer):
    teacher = tiny_model(len(tokenizer), decoder_layers=3)
    student = tiny_model(len(tokenizer), decoder_layers=2, seed=1)
    languages = {"source_lang": "de", "target_lang": "en", "preprocessing": "none"}
    config = ModelConfig(**languages, architecture=teacher.shape, search={})
    theirs = teacher.state_dict()
    save_model(Path("teacher"), config, tokenizer, theirs)
    start_from(student, student.shape, Path("teacher"), tokenizer)
    for name, weight in student.state_dict().items():
        assert weight.equal(theirs[name.replace("decoder.1.", "decoder.2.")])


def test_a_student_starts_with_its_teachers_output_bias(nmt, command, monkeypatch):
    biases = []
    build = fitting._initial_model

    def spy(*arguments):
        model = build(*arguments)
        biases.append(model.output_bias.detach().clone())
        return model

    monkeypatch.setattr(fitting, "_initial_model", spy)
    nmt(*command, "train.max_steps=1", "train.test=false")
    assert biases[0].equal(load_network(StoredModel.read(Path("teacher"))).output_bias)


def test_a_corpus_weight_holds_for_the_teachers_translations_too(nmt, command, monkeypatch):
    jobs = []
    train = fitting._train
    monkeypatch.setattr(fitting, "_train", lambda job, group: jobs.append(job) or train(job, group))
    for name, rows in {"a": slice(0, 90), "b": slice(90, 120)}.items():
        write_sides(name, *(demo_lines(f"train.{side}")[rows] for side in ("de", "en")))
    nmt(*command, "data.train=[a,b]", "data.weights=[1,3]", "train.max_steps=2")
    (mix,) = (job.mix for job in jobs)
    sizes = mix.open().corpus_sizes
    assert sizes[:2] == sizes[2:]
    assert [each / mix.weights[0] for each in mix.weights] == pytest.approx([1, 3, 1, 3])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("train.teacher=nowhere", "train.teacher: there is no model"),
        ("tokenizer.vocab_size=300", "Leave out tokenizer.vocab_size"),
        ("data.preprocessing=lowercase-tokenized", "Leave out data.preprocessing"),
        ("data.monolingual=mono.txt", "data.monolingual"),
        ("data.source_lang=en data.target_lang=de", "does not translate en-de"),
    ],
)
def test_what_cannot_work_is_refused_before_a_run_starts(nmt, command, settings, cause):
    assert cause in nmt(*command, *settings.split(), "run_dir=run", status=2).err
    assert not Path("run").exists()


def test_a_folder_with_the_users_own_teacher_is_left_alone(nmt, command):
    assert "would overwrite teacher" in nmt(*command, "run_dir=.", status=2).err
    assert StoredModel.read(Path("teacher"))
