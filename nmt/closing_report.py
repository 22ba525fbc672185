"""What a finished run tells its user."""

import shlex
from typing import Any

from nmt.config.settings import Settings
from nmt.metrics import SCORING_LABELS, Scores
from nmt.run_dir import RunDir
from nmt.text_file import TextFile
from nmt.tokenizer import normalise

_SAMPLES = 3


def closing_report(run: RunDir, settings: Settings, results: dict[str, Any]) -> str:
    test = results["test"]
    scores = str(Scores.from_dict(test))
    if "published_bleu" in test:
        counted = SCORING_LABELS.get(test.get("scoring"), "sacreBLEU")
        scores += f"\nBLEU {test['published_bleu']:>6}  published ({counted})"
        scores += f" for {test['published_for']}" if "published_for" in test else ""
    if "parent" in results:
        before = results["parent"]["test"]
        scores += f"\nBefore fine-tuning: BLEU {before['bleu']:.2f}, chrF {before['chrf']:.2f}"
    origin = " held out from the training text" if test["held_out"] else ""
    paragraphs = [
        *_sample_translations(run),
        f"Test score on {test['pairs']:,} pairs{origin} (weights: {results['weights']})\n{scores}",
        f"To translate:\n  nmt translate {shlex.quote(str(run.path))} -i FILE",
    ]
    if settings.data.note:
        paragraphs.append(settings.data.note.strip())
    return "\n\n".join(paragraphs)


def _sample_translations(run: RunDir) -> list[str]:
    if not all(path.exists() for path in run.test_files):
        return []
    rows = list(zip(*(map(normalise, TextFile(path)) for path in run.test_files), strict=False))
    return [
        f"source:      {source}\nreference:   {reference}\ntranslation: {translation}"
        for source, reference, translation in rows[:: len(rows) // _SAMPLES + 1]
    ]
