"""Pages, pictures and tables for people: a model's attention, and runs side by side."""

from typing import Any

import jinja2


def render_page(template: str, **values: Any) -> bytes:
    """A self-contained HTML page. The template engine escapes every value."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    # A path that is not UTF-8 holds lone surrogates.
    return templates.get_template(template).render(values).encode(errors="backslashreplace")


def as_cell(text: str) -> str:
    """An apostrophe keeps a spreadsheet from reading a cell of a text file as a formula."""
    return "'" * text.lstrip().startswith(tuple("=+-@＝＋－＠")) + text.replace("\r", " ")
