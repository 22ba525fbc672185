"""Translate over HTTP, in LibreTranslate's protocol, and on a page in the browser.

nmt serve runs/de-en runs/en-de
curl http://127.0.0.1:5000/translate -d q="Ein Hund rennt." -d source=de -d target=en

If $NMT_API_KEY is set, a request must give it as api_key. SIGTERM finishes the requests in hand.
"""

import argparse
import os
from importlib.util import find_spec
from pathlib import Path

from nmt.cli import options
from nmt.system.errors import UserError
from nmt.system.files import as_typed

_EXTRA = ("python_multipart", "starlette", "uvicorn")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    a_model = "a run directory, a model directory or an export; each adds its directions"
    add("models", type=Path, nargs="+", metavar="MODEL", help=a_model)
    add("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in (default: 127.0.0.1)")
    add("--port", type=int, default=5000, help="0 takes any free one (default: 5000)")
    allowed = "the name of a reverse proxy, or of a web site that may use it; may be repeated"
    add("--allow-host", action="append", metavar="NAME", help=allowed)
    options.add_engine_arguments(parser.add_argument_group("the model").add_argument)
    add = parser.add_argument_group("search").add_argument
    add("--beam", type=int, metavar="N", help="1 is greedy search (default: the model's)")
    add("--glossary", action="append", metavar="FILE", help="a table of terms; may be repeated")
    add("--glossary-encoding", default="utf-8", metavar="E", help="default: utf-8")
    add("--keep", action="append", metavar="REGEX", help="protect what matches; may be repeated")


def run(arguments: argparse.Namespace) -> None:
    if not all(map(find_spec, _EXTRA)):
        raise UserError(
            'serving needs more packages. In the clone of nmt, run: pip install ".[serve]"'
        )
    from nmt.config.options import LoadOptions
    from nmt.server.directions import Directions
    from nmt.server.hosts import Hosts
    from nmt.server.listening import listen, serve
    from nmt.system.text_file import TextFile
    from nmt.translation.loading import load_models

    checked = options.checked_options(arguments)
    how = LoadOptions(**{name: getattr(arguments, name) for name in LoadOptions.model_fields})
    glossaries = [
        TextFile(name, arguments.glossary_encoding, "--glossary-encoding")
        for name in arguments.glossary or ()
    ]
    key = os.environ.get("NMT_API_KEY", "")
    # The port is taken first, so that a wrong one is refused before the models are read.
    with listen(arguments.host, arguments.port) as listener:
        address = listener.getsockname()[0]
        hosts = Hosts(address, arguments.allow_host or (), bool(key), name=arguments.host)
        models = (
            (as_typed(path), load_models([path], how, tunes=True)) for path in arguments.models
        )
        serve(listener, Directions(models, checked, glossaries), key, hosts)
