"""A server on loopback in a thread of this process, and models whose answers are known."""

import json
import socket
import threading
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPResponse
from typing import Any, NamedTuple

from nmt.config.options import Options
from nmt.server.app import build_app
from nmt.server.directions import Directions
from nmt.server.listening import listen, server_for, without_quoting_logs
from tests.translation.engines import Scripted, opened

GERMAN = "Der kleine Hund läuft heute über die große Wiese."
ENGLISH = "The little dog is running across the big meadow today."
DE_EN = {"source": "de", "target": "en"}
PATIENCE = 60  # seconds; only a failing test waits so long


class Gated(Scripted):
    """A batch with `Warte` in it waits until `gate` is set, and one with `Gift` fails."""

    def __init__(self, tokenizer, script):
        super().__init__(tokenizer, script)
        self.reached = threading.Event()
        self.gate = threading.Event()

    def search(self, queries, options):
        text = " ".join(self.tokenizer.decode(query.source) for query in queries)
        if "Warte" in text:
            self.reached.set()
            assert self.gate.wait(PATIENCE)
        if "Gift" in text:
            raise ValueError(text)
        return super().search(queries, options)


def model(tokenizer, script, source="de", target="en"):
    return opened(tokenizer, Gated(tokenizer, script), source_lang=source, target_lang=target)


def directions_of(*models, glossaries=(), **options):
    named = ((f"model {n}", each) for n, each in enumerate(models, 1))
    return Directions(named, Options(**options), glossaries)


class Answer(NamedTuple):
    status: int
    json: Any
    headers: Any

    @classmethod
    def of(cls, response):
        is_json = response.headers["Content-Type"] == "application/json"
        body = response.read()
        return cls(response.status, json.loads(body) if is_json else body, response.headers)


class Address(NamedTuple):
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def ask(self, method, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(
                method, path, body, {n.replace("_", "-"): headers[n] for n in headers}
            )
            return Answer.of(connection.getresponse())
        finally:
            connection.close()

    def post(self, path="/translate", **fields):
        return self.ask("POST", path, json.dumps(fields), Content_Type="application/json")

    def translate(self, q, **fields):
        answer = self.post(q=q, **DE_EN | fields)
        assert answer.status == 200, answer.json
        return answer.json

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE)

    def send(self, request):
        with self.connect() as connection:
            connection.sendall(request)
            return answer_on(connection)


def upload(server, name, content, headers=(), **given):
    head = '--edge\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n'
    parts = [f"{head.format(key, '')}{value}".encode() for key, value in (DE_EN | given).items()]
    parts += head.format("file", f'; filename="{name}"').encode() + content, b"--edge--\r\n"
    headers = {"Content_Type": "multipart/form-data; boundary=edge", **dict(headers)}
    return server.ask("POST", "/translate_file", b"\r\n".join(parts), **headers)


def answer_on(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return Answer.of(response)


@contextmanager
def running(*models, key="", port=0, hosts=None):
    server = server_for(build_app(directions_of(*models), key, batches_at_once=2, hosts=hosts))
    with listen("127.0.0.1", port) as listener, without_quoting_logs():
        address = Address(listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            assert address.ask("GET", "/health").json == {"status": "ok"}
            yield address
        finally:
            server.should_exit = True
            thread.join(PATIENCE)
