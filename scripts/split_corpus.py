"""Write the training, validation and test pairs that a run would hold out of a corpus.

    python -m scripts.split_corpus tico data.train=en-zh.tmx data.source_lang=en data.target_lang=zh

This writes tico/train.en, tico/train.zh and so on. Runs that mix the corpus with others can then
be scored on the same sentences as a run on it alone.
"""

import argparse
from pathlib import Path

from nmt.job.compose import compose_request
from nmt.job.preparation import find_files, prepare_corpus
from nmt.system.files import write_lines

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("settings", nargs="+", metavar="key=value")
arguments = parser.parse_args()

settings = compose_request(arguments.settings).settings
with find_files(settings.data) as files:
    text = prepare_corpus(files, settings).text
splits = {split: text.evaluation_pairs(split) for split in ("valid", "test")}
arguments.folder.mkdir(parents=True, exist_ok=True)
for split, pairs in {"train": list(text.training_pairs()), **splits}.items():
    for side, language in enumerate((settings.data.source_lang, settings.data.target_lang)):
        write_lines(arguments.folder / f"{split}.{language}", (pair[side] for pair in pairs))
