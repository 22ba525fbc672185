"""Converting a model in transformers' layout into our own Transformer and tokenizer."""

from pathlib import Path

import torch
from pydantic import ValidationError
from torch import Tensor

from nmt.config.architectures import TransformerSettings
from nmt.config.settings import SearchSettings
from nmt.models.transformer import Transformer
from nmt.store.card import header_lines, origin_lines
from nmt.store.model_config import ANY_LANGUAGE, CARD, ModelConfig
from nmt.store.pretrained.checkpoint import Checkpoint
from nmt.store.pretrained.family import Family, Languages, Tables
from nmt.store.pretrained.m2m100 import M2M100
from nmt.store.pretrained.marian import Marian
from nmt.store.pretrained.repository import Repository
from nmt.store.pretrained.t5 import T5
from nmt.store.pretrained.token_ids import Reordered
from nmt.store.pretrained.vocabulary import Vocabulary
from nmt.store.saving import Weights, write_model
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import write_lines
from nmt.text.sentencepiece_model import Imported, serialised
from nmt.text.tokenizer import EOS, UNK, Tokenizer

# By `model_type` in config.json
FAMILIES: dict[str, type[Family]] = {"marian": Marian, "m2m_100": M2M100, "t5": T5, "mt5": T5}
# A vocabulary may spell the target in several times the source's tokens.
_SEARCH = SearchSettings(length_penalty=1.0, max_length_ratio=3, max_extra_tokens=10, engine="auto")
_NEVER = -30.0  # a logit this far below UNK's changes no probability in fp32


def convert(repository: Repository, folder: Path) -> None:
    """Write a model directory into a folder that exists."""
    kind = repository.config.get("model_type")
    if not isinstance(kind, str) or kind not in FAMILIES:
        raise UserError(
            f"{repository.name} has model_type={kind}. nmt opens Marian (OPUS-MT), M2M100, NLLB, "
            "T5, Flan-T5, mT5 and MADLAD-400."
        )
    try:
        _convert(FAMILIES[kind](repository), folder)
    except KeyError as error:
        raise UserError(f"the files of {repository.name} lack the key {error}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        cause = " ".join([*map(str, problem["loc"]), problem["msg"]])
        raise UserError(f"config.json of {repository.name} is unusable: {cause}.") from None


def _convert(family: Family, folder: Path) -> None:
    name = family.repository.name
    settings = TransformerSettings(**family.settings()).model_dump(exclude_unset=True)
    source, target = family.vocabularies()
    languages = family.languages(source)
    checkpoint = Checkpoint(family.repository)
    log.info(f"Converting {name}. This is done once.")
    tables = family.tables(checkpoint)
    for side, table in ((source, tables.source), (target, tables.output)):
        if (used := max(side.ids.values()) + 1) > len(table):
            raise UserError(f"{name} has {used:,} tokens, but embeddings for only {len(table):,}.")
    start = family.config.get("decoder_start_token_id")
    start = target.ids.get("<pad>", 0) if start is None else start
    order = Reordered.of(source, target, len(tables.output), start, name)
    if family.config.get("eos_token_id") not in (None, order.target_ids[EOS]):
        raise family.unsupported("an eos_token_id that is not the id of </s>")
    tables = _reordered(tables, order)
    settings["tie_embeddings"] = _tying(tables)
    settings["output_bias"] = tables.bias is not None
    settings["decoder_start"] = order.start_name(start)
    shape = TransformerSettings(**settings)
    weights = _weights(family, checkpoint, shape, tables)
    tokenizer = _tokenizer(family, order, source, target, languages)
    config = _model_config(shape, languages)
    write_model(folder, config, tokenizer, weights)
    card = [*header_lines(config, tokenizer), "# Translation model", "", *origin_lines(tokenizer)]
    write_lines(folder / CARD, card)


def _reordered(tables: Tables, order: Reordered) -> Tables:
    def rows(table: Tensor, ids: list[int | None]) -> Tensor:
        return table[[ids[UNK] if token is None else token for token in ids]]

    is_added = torch.tensor([token is None for token in order.target_ids])
    bias = None
    if tables.bias is not None or is_added.any():
        theirs = torch.zeros(len(tables.output)) if tables.bias is None else tables.bias
        bias = rows(theirs, order.target_ids) + _NEVER * is_added
    target = rows(tables.target, order.target_ids)
    is_shared = tables.source is tables.target and order.source_ids == order.target_ids
    source = target if is_shared else rows(tables.source, order.source_ids)
    output = target if tables.output is tables.target else rows(tables.output, order.target_ids)
    return Tables(source, target, output, bias)


def _tying(tables: Tables) -> bool | str:
    return tables.source.equal(tables.target) and (tables.target.equal(tables.output) or "inputs")


def _weights(
    family: Family, checkpoint: Checkpoint, shape: TransformerSettings, tables: Tables
) -> Weights:
    named_tables = zip(shape.embedding_names, tables[:3], strict=True)
    weights = {f"{name}.weight": table for name, table in named_tables}
    if tables.bias is not None:
        weights["output_bias"] = tables.bias
    stacks = {
        ours: [(checkpoint.take(name), family.gain(name, shape)) for name in theirs]
        for ours, theirs in family.names(shape).items()
    }
    checkpoint.check_all_are_used()
    with torch.device("meta"):
        model = Transformer(shape, len(tables.output))
    try:
        while stacks:
            name, parts = stacks.popitem()
            weights[name] = torch.cat([weight * gain for weight, gain in parts])
        # A weight that layers share has a name in each of them.
        first_names = {weight: name for name, weight in model.named_parameters()}
        named = model.named_parameters(remove_duplicate=False)
        weights = {name: weights[first_names[weight]] for name, weight in named}
        model.load_state_dict(weights, assign=True)
    except RuntimeError as error:
        cause = str(error).splitlines()[-1].strip()
        raise UserError(
            f"the weights of {checkpoint.name} do not fit its config.json: {cause}"
        ) from None
    return weights


def _tokenizer(
    family: Family, order: Reordered, source: Vocabulary, target: Vocabulary, languages: Languages
) -> Tokenizer:
    for_sources = Tokenizer(order.splitter(source).SerializeToString())
    for_targets = order.splitter(target)
    prefixes = dict[str, dict[str, list[str]]]()
    for (first, second), text in languages.prefixes.items():
        prefixes.setdefault(first, {})[second] = for_sources.pieces_of(*for_sources.encode([text]))
    imported = Imported(
        family=family.config["model_type"],
        name=family.repository.public_name,
        licence=", ".join(family.repository.card_list("license")) or None,
        special_ids=order.target_ids[: EOS + 1],
        source_model=for_sources.model * (for_sources.model != for_targets.SerializeToString()),
        language_tags={code: text.split() for code, text in languages.tags.items()},
        tags_both_sides=family.tags_both_sides,
        prefixes=prefixes,
    )
    return Tokenizer(serialised(for_targets, imported)).without_paths()


def _model_config(shape: TransformerSettings, languages: Languages) -> ModelConfig:
    directions = languages.directions
    sources = languages.sources or list({source for source, _ in directions}) or [ANY_LANGUAGE]
    targets = languages.targets or list({target for _, target in directions}) or [ANY_LANGUAGE]
    is_product = not directions and len(sources + targets) > 2
    return ModelConfig(
        source_lang=sources[0] if len(sources) == 1 else "",
        target_lang=targets[0] if len(targets) == 1 else "",
        directions=directions if len(directions) > 1 else [],
        sources=sources if is_product else [],
        targets=targets if is_product else [],
        architecture=shape,
        preprocessing="none",
        search=_SEARCH,
    )
