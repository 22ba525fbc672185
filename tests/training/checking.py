from nmt.config.settings import TrainSettings
from nmt.data.id_store import EncodedPairs, Side
from nmt.training.distributed import ProcessGroup
from nmt.training.objectives import TeacherForcing
from nmt.training.self_check import SelfCheck
from tests.helpers import random_sentences


def self_check(model, **settings):
    lengths = [2, 3, 4, 5, 7, 8, 9, 11, 14] * 20
    sides = random_sentences(lengths), random_sentences([n - 1 for n in lengths], seed=1)
    settings = TrainSettings(batch_tokens=1000, **settings)
    pairs = EncodedPairs(*map(Side.of, sides))
    return SelfCheck(model, TeacherForcing.smoothed(0.1), pairs, settings, ProcessGroup())
