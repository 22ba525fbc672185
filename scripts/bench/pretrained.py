"""A pretrained T5 in `nmt translate`, beside CTranslate2's own conversion and transformers.

    python -m scripts.bench pretrained hf://google-t5/t5-small test.en test.fr --target-lang fr

All search with beam 4 in fp32. Our side does all that the command does, but for starting Python.
The race is on evenly spread sentences, and the scores are on all of them.
"""

import shutil
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from nmt.corpus.readers import read_aligned
from nmt.store.pretrained.hub import HubModel
from nmt.store.pretrained.importing import repository_at
from nmt.store.stored_model import StoredModel
from nmt.system.files import write_lines
from nmt.system.text_file import TextFile
from nmt.system.workers import usable_cores
from nmt.text.metrics import Scorer
from nmt.text.tags import tags_for
from scripts.bench import harness
from scripts.bench.harness import Worker

OURS = "nmt, no options"
PEER = "CTranslate2, fp32"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="hf://OWNER/NAME, or a folder")
    add("source", metavar="SOURCE")
    add("reference", metavar="REFERENCE")
    add("--source-lang", default="en")
    add("--target-lang", required=True)
    add("--sentences", type=int, default=500, help="in a turn of the race; 0 leaves the race out")
    add("--transformers", action=BooleanOptionalAction, default=True, help="let it race too")
    add("--scores", action=BooleanOptionalAction, default=True, help="translate all sentences")
    add("--keep", type=Path, metavar="DIR", help="keep the translations here")
    harness.add_rounds(parser, 3)


def run(arguments: Namespace) -> None:
    harness.print_machine()
    sources, references = read_aligned([arguments.source, arguments.reference], "utf-8")
    stored = StoredModel.read(arguments.model)
    original = transformers_name(arguments.model)
    _convert(arguments.model, converted := arguments.folder / "converted")
    tags = tags_for(stored.tokenizer, (arguments.source_lang, arguments.target_lang))
    peer = {"model": str(converted), "cores": usable_cores(), "beam": 4, "type": "float32"}
    peer |= stored.config.search.model_dump(include={"max_length_ratio", "max_extra_tokens"})
    peer |= {"before": stored.tokenizer.pieces_of(tags.source), "after": ["</s>"]}
    peer["threads"] = [1]  # on a file, a worker for each core is fastest
    ours = {"model": str(arguments.model), "options": {"target-lang": arguments.target_lang}}

    def workers(lines: list[str], **settings: object) -> dict[str, Worker]:
        write_lines(text := arguments.folder / "text", lines)
        job = {"text": str(text), "at_once": len(lines)}
        theirs = job | peer | settings
        return {
            OURS: Worker("engines_worker", job | ours),
            PEER: Worker("ctranslate2_worker", theirs | {"output": f"{text}.peer"}),
            "transformers' generate": Worker("transformers_worker", theirs | {"of": original}),
        }

    if count := arguments.sentences:
        lines = sources[:: max(1, len(sources) // count)][:count]
        print(f"\n{len(lines):,} sentences in a file", flush=True)
        racing = workers(lines, batches=[16, 32, 64], trial_lines=count)
        if not arguments.transformers:
            racing.popitem()
        with harness.started(racing) as systems:
            harness.print_comparison(harness.take_turns(systems, arguments.rounds), "sentences/s")
    if not arguments.scores:
        return
    print(f"\nAll {len(sources):,} sentences", flush=True)
    scorer = Scorer([references], arguments.target_lang)
    for name, ending in ((OURS, "out"), (PEER, "peer")):
        with harness.started({name: workers(sources, batches=[32])[name]}) as systems:
            systems[name]()
        found = list(TextFile(arguments.folder / f"text.{ending}"))
        print(
            f"  {name:28}BLEU {scorer.bleu(found):.2f}, chrF {scorer.chrf(found):.2f}", flush=True
        )


def transformers_name(model: Path) -> str:
    repository = repository_at(model)
    return repository.id if isinstance(repository, HubModel) else str(model)


def _convert(model: Path, folder: Path) -> None:
    import transformers
    from ctranslate2.converters import TransformersConverter

    # The converter fails in this method of transformers 5.27, which has no effect on the weights.
    transformers.PreTrainedModel.set_use_kernels = lambda *arguments, **options: None
    TransformersConverter(transformers_name(model)).convert(str(folder), force=True)
    shutil.copyfile(repository_at(model).need("spiece.model"), folder / "tokenizer.model")
