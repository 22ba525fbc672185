"""Write the tables of docs/settings.md from the typed settings.

python -m scripts.settings_reference
"""

import ast
import inspect
import json
from itertools import pairwise
from pathlib import Path

from nmt.config.architectures import ARCHITECTURES, Architecture, PluginSettings
from nmt.config.parts import EVERY_KIND
from nmt.config.request import Request, check
from nmt.config.section import Section, range_of
from nmt.config.settings import BeamSettings, Settings
from nmt.job import recipe
from nmt.job.budget import Facts

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
MARK = "<!-- `make docs` writes what follows, from nmt/config. -->\n"
KINDS = {
    "integer": "whole number",
    "number": "number",
    "string": "text",
    "boolean": "`true`, `false`",
}
ANY_CORPUS = Facts(10_000, 200_000, 200_000, 4000, 4000, 500, flops=1e11, on_cpu=True)


def meanings(section):
    """The docstring below each setting. Pydantic could read them, but at every start."""
    body = ast.parse(inspect.getsource(section)).body[0].body
    return {
        setting.target.id: " ".join(below.value.value.split())
        for setting, below in pairwise(body)
        if isinstance(setting, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def values(section, name, key):
    for kind in EVERY_KIND:
        if key == kind.arguments_setting:
            return "`.NAME=VALUE`"
        if key == kind.setting:
            return ", ".join([*(f"`{part}`" for part in kind.built_in), "a plug-in's"])
    schema = section.model_json_schema()["properties"][name]
    others = schema.get("anyOf", [schema])
    kind = others[0]
    if choices := kind.get("enum"):
        words = ", ".join(f"`{choice}`" for choice in choices)
    elif kind["type"] == "array":
        item = kind.get("items") or kind["prefixItems"][0]
        words = "list of numbers" if item["type"] == "number" else "list"
    else:
        words = KINDS[kind["type"]]
    if [each["type"] for each in others] == ["array", "string"]:
        words = "text, or a list"
    words += "".join(f", `{each['const']}`" for each in others if "const" in each)
    limits = range_of(section, name)
    can_be_turned_off = {"type": "null"} in others and schema.get("default") is not None
    return words + f", {limits}" * bool(limits) + "; or `null`" * can_be_turned_off


def default(section, name, key, chosen):
    field = section.model_fields[name]
    value = Settings().model.name if key == "model.name" else field.get_default()
    value = recipe.BEFORE_PREPARING.get(key, value)
    if key in chosen:
        return "recipe"
    if value in (None, "") or field.default_factory:
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}`"


def table(title, section, prefix, chosen):
    rows = [f"### {title}", "", "| key | values | default | meaning |", "|---|---|---|---|"]
    inherited = meanings(BeamSettings) if issubclass(section, BeamSettings) else {}
    for name, meaning in (inherited | meanings(section)).items():
        key = prefix + name
        cells = f"`{key}`", values(section, name, key), default(section, name, key, chosen), meaning
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows) + "\n"


def chosen_by_recipe(architecture):
    request = Request(check({"model.name": architecture}), frozenset())
    return recipe.complete(request, ANY_CORPUS).chosen


def reference():
    chosen = {key for name in ARCHITECTURES for key in chosen_by_recipe(name)}
    chosen |= {
        *recipe.MULTILINGUAL,
        *recipe.LOWER_CASED,
        "train.regroup",
        "train.checkpoint_minutes",
    }
    tables = [table("The run", Settings, "", chosen)]
    for name, field in Settings.model_fields.items():
        if name == "model":
            tables.append(table("`model`", Architecture, "model.", chosen))
            for architecture, own in ARCHITECTURES.items():
                users = [
                    f"`{each}`" for each, kind in ARCHITECTURES.items() if issubclass(kind, own)
                ]
                title = f"`model`, for {' and '.join(users)}"
                tables.append(table(title, own, "model.", chosen_by_recipe(architecture)))
            tables.append(table("`model`, for a plug-in", PluginSettings, "model.", chosen))
        elif isinstance(field.default, Section):
            tables.append(table(f"`{name}`", type(field.default), f"{name}.", chosen))
    return "\n".join(tables)


def page():
    return f"{PAGE.read_text(encoding='utf-8').partition(MARK)[0]}{MARK}\n{reference()}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
