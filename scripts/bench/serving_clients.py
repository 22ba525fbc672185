"""A lean HTTP client, since it shares the cores with the server, and wrong requests to send."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")

_LENGTH = re.compile(rb"content-length: (\d+)")
_FORM = "application/x-www-form-urlencoded"
_MULTIPART = "multipart/form-data; boundary=b"


class Client:
    """One connection to loopback. It is opened again whenever the server closes it."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._writer = None

    async def send(self, request: bytes) -> None:
        if not self._writer:
            self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        self._writer.write(request)

    async def ask(self, request: bytes) -> tuple[int, bytes]:
        """The answer's status and body. The status is 0 if no answer came."""
        try:
            await self.send(request)
            head = await self._reader.readuntil(b"\r\n\r\n")
            length = _LENGTH.search(head)  # the answer to broken HTTP has none, and ends with it
            body = await (
                self._reader.readexactly(int(length[1])) if length else self._reader.read()
            )
        except (OSError, asyncio.IncompleteReadError):
            self.close()
            return 0, b""
        if b"connection: close" in head.lower():
            self.close()
        return int(head[9:12]), body

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None


def with_clients(
    port: int, count: int, items: Iterable[Item], work: Callable[[Client, Item], Awaitable[None]]
) -> None:
    """Each client takes the next item as soon as it is done with its last."""
    remaining = iter(items)

    async def one(client: Client) -> None:
        for item in remaining:
            await work(client, item)
        client.close()

    async def every() -> None:
        await asyncio.gather(*(one(Client(port)) for _ in range(count)))

    asyncio.run(every())


def post(body: bytes, kind: str = "application/json", path: str = "/translate") -> bytes:
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def post_json(fields: dict[str, Any]) -> bytes:
    return post(json.dumps(fields).encode())


def wrong_requests(source: str, target: str) -> dict[str, tuple[bytes, int]]:
    """Each with the status that it should get. Those with a text have `Secret` in it."""
    good = {"q": "Secret", "source": source, "target": target}
    languages = f"source={source}&target={target}".encode()
    part = b'--b\r\nContent-Disposition: form-data; name="q"%s\r\n\r\n%s\r\n--b--\r\n'
    in_query = f"/translate?{languages.decode()}"
    chunked = b"POST /translate HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    bad = {
        "no body": post(b""),
        "unfinished JSON": post(b'{"q": "Secret'),
        "JSON that is no object": post(b'["Secret"]'),
        "deep JSON": post(b'{"q":' + b"[" * 50_000),
        "a huge number": post(b'{"q":' + b"9" * 5000 + b"}"),
        "JSON in Latin-1": post(b'{"q": "Secret \xfc"}'),
        "JSON in UTF-16": post(json.dumps(good).encode("utf-16")),
        "a lone surrogate": post_json(good | {"q": "Secret \ud800"}),
        "a surrogate as a language": post_json(good | {"source": "\udc00"}),
        "no q": post_json(good | {"q": None}),
        "a number as q": post_json(good | {"q": 1}),
        "a nested q": post_json(good | {"q": ["Secret", ["Secret"]]}),
        "no target": post_json(good | {"target": ""}),
        "a list as a language": post_json(good | {"source": [source]}),
        "an unknown source": post_json(good | {"source": "Secret"}),
        "an unknown target": post_json(good | {"source": "auto", "target": "../\0"}),
        "an unknown format": post_json(good | {"format": {}}),
        "negative alternatives": post_json(good | {"alternatives": -1}),
        "infinite alternatives": post_json(good | {"alternatives": float("inf")}),
        "too many alternatives": post_json(good | {"alternatives": "11"}),
        "a form in Latin-1": post(b"q=Secret%FC&" + languages, _FORM),
        "a query in Latin-1": post(b"", _FORM, f"{in_query}&q=Secret%FC"),
        "two q in a form": post(b"q=Secret&q=Secret&" + languages, _FORM),
        "too many fields": post(b"q=Secret&" + b"a=b&" * 5000 + languages, _FORM),
        "no boundary": post(part % (b"", b"Secret"), "multipart/form-data", in_query),
        "a wrong boundary": post(b"Secret\r\n", _MULTIPART, in_query),
        "a part without a name": post(b"--b\r\n\r\nSecret\r\n--b--\r\n", _MULTIPART, in_query),
        "an unfinished part": post((part % (b"", b"Secret"))[:-9], _MULTIPART, in_query),
        "a part in Latin-1": post(part % (b"", b"Secret \xfc"), _MULTIPART, in_query),
        "a file": post(part % (b'; filename="a"', b"Secret"), _MULTIPART, in_query),
        "too many characters": post_json(good | {"q": "Secret " * 15_000}),
        "too many texts": post_json(good | {"q": ["Secret"] * 2001}),
        "too many bytes": post(b"Secret " * 300_000),
        "too many chunks": chunked + b"186a0\r\n%s\r\n" % (b"x" * 100_000) * 21 + b"0\r\n\r\n",
        "endless headers": b"POST /translate HTTP/1.1\r\nSecret: " + b"x" * 60_001,
        "no HTTP": b"Secret\r\n\r\n",
    }
    return {name: (request, 400) for name, request in bad.items()} | {
        "an unknown route": (post(b"{}", path="/Secret"), 404),
        "a wrong method": (b"GET /translate?q=Secret HTTP/1.1\r\nHost: localhost\r\n\r\n", 405),
    }
