"""Train a baseline and the three ideas beside this file, and print their validation scores.

python examples/compare.py data.train=corpus/train data.source_lang=de data.target_lang=en \\
    train.max_steps=1000
"""

import sys
from pathlib import Path

import nmt

HERE = Path(__file__).parent
PLUGINS = [HERE / "relative_positions.py", HERE / "focal_loss.py", HERE / "lion.py"]
IDEAS = {
    "baseline": [],
    "relative": ["model.attention=relative_positions.RelativeBias", "model.positions=none"],
    "focal": ["train.loss=focal_loss.focal"],
    "lion": ["optim.name=lion.Lion", "optim.lr=0.001"],
}
# A loss of our own gets all the logits, so for a fair comparison every run does.
SHARED = [*sys.argv[1:], "train.test=false", "train.sampled_softmax=null"]

runs = {
    name: nmt.train(*SHARED, *settings, f"run_dir=runs/ideas/{name}", plugins=PLUGINS)
    for name, settings in IDEAS.items()
}
print(f"{'':10}  BLEU  perplexity")
for name, run in runs.items():
    valid = run.results["valid"]
    print(f"{name:10}{valid['bleu']:6.2f}{valid['perplexity']:12.2f}")
