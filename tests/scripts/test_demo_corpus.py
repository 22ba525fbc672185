from scripts.demo_corpus.__main__ import write_corpus
from tests.helpers import DEMO, demo_lines


def test_the_grammar_writes_the_committed_corpus(tmp_path):
    write_corpus(tmp_path)
    written, committed = (
        {path.name: path.read_bytes() for path in folder.iterdir()} for folder in (tmp_path, DEMO)
    )
    assert written == committed


def test_training_lacks_the_test_sentences_and_has_hundreds_of_words():
    training = demo_lines("train.de")
    assert not set(training) & {*demo_lines("test.de"), *demo_lines("sample.de")}
    assert len({word.strip(".,?").lower() for line in training for word in line.split()}) > 500
