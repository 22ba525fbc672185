"""The parts that every model's card has, whether we trained the model or converted it."""

import regex
import yaml

from nmt.store.model_config import ANY_LANGUAGE, ModelConfig
from nmt.system.console import log
from nmt.system.files import hub_name
from nmt.text.languages import base_language
from nmt.text.tokenizer import Tokenizer


def header_lines(config: ModelConfig, tokenizer: Tokenizer) -> list[str]:
    """The YAML header that the Hugging Face Hub reads."""
    codes = dict.fromkeys(base_language(code) for side in config.languages for code in side)
    fields: dict[str, object] = {"language": [code for code in codes if code != ANY_LANGUAGE]}
    if imported := tokenizer.imported:
        fields["license"] = imported.licence
        fields["base_model"] = (hub_name(imported.name) or "").removeprefix("hf://").split("@")[0]
    fields |= {"pipeline_tag": "translation", "tags": ["translation"]}
    stated = {key: value for key, value in fields.items() if value}
    return ["---", *yaml.safe_dump(stated, sort_keys=False).splitlines(), "---", ""]


def origin_lines(tokenizer: Tokenizer) -> list[str]:
    """The pretrained model that this one descends from, if any, in a code block."""
    if not (imported := tokenizer.imported):
        return []
    lines = [f"based on {imported.name}", f"licence: {imported.licence or 'not stated'}"]
    return [f"    {' '.join(line.split())}" for line in lines]


def notice_of_licence(tokenizer: Tokenizer) -> None:
    imported = tokenizer.imported
    if imported and regex.search(r"(?i)\bnc\b|non-?commercial", imported.licence or ""):
        log.warning(
            f"{imported.name.split('@')[0]} has the licence {imported.licence}, which forbids "
            "commercial use. That also holds for a model that is made from it."
        )
