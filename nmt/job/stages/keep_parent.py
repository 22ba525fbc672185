"""If no step has beaten a pretrained parent, the result is that parent, with its own vocabulary."""

from nmt.job.fine_tuning import shared_directions
from nmt.job.stage import Job, Stage
from nmt.store.model_config import CONFIG, PROBES, TOKENIZER, WEIGHTS, ModelConfig
from nmt.store.results import PARENTS_WEIGHTS
from nmt.system.checksums import remove_checked, write_checked
from nmt.system.console import log


class KeepParent(Stage):
    def is_due(self, job: Job) -> bool:
        return not job.is_trained and job.results.weights == PARENTS_WEIGHTS

    def run(self, job: Job) -> None:
        run = job.run
        log.warning(
            "No validation beat the parent's, so the model keeps the parent's weights. "
            "More text, a larger budget or a lower optim.lr may help."
        )
        directions = job.prepared.languages
        parent = ModelConfig.read(run.parent / CONFIG)
        if len(shared_directions(parent, directions)) < len(directions):
            return  # only the extended vocabulary has the new tags
        if (run.model / PROBES).exists():
            remove_checked(run.model / PROBES)
        for name in (WEIGHTS, TOKENIZER):
            write_checked(run.model / name, (run.parent / name).read_bytes())
