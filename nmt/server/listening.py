"""The socket, the HTTP server, its log, and stopping."""

import asyncio
import errno
import ipaddress
import re
import socket
from contextlib import suppress
from types import FrameType

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from nmt.server import Refusal, log
from nmt.server.app import build_app, error_response
from nmt.server.batching import batching_for
from nmt.server.directions import Directions
from nmt.server.hosts import Hosts
from nmt.server.logs import without_quoting_logs
from nmt.system.errors import UserError
from nmt.system.signals import StopSignals

MAX_HEAD_BYTES = 60_000  # the URL and the headers
_LINGER_SECONDS = 5
_UPGRADE = re.compile(rb"\nupgrade:", re.IGNORECASE)


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise UserError(f"--port {port} is not from 0 to 65535.")
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UserError(f"port {port} is in use. Choose another with --port.") from None
        cause = getattr(error, "strerror", None) or "it is not a host's name"
        raise UserError(f"cannot listen on --host {host} --port {port}: {cause}.") from None
    # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(listener: socket.socket, directions: Directions, key: str, hosts: Hosts) -> None:
    """Answer requests until a stop signal comes. Then finish those in hand, and raise `Stopped`."""
    host, port, *_ = listener.getsockname()
    batches_at_once, sizes = batching_for(directions.is_cpu)
    with without_quoting_logs():
        directions.warm_up()
        server = server_for(build_app(directions, key, batches_at_once, sizes, hosts))
        with _Signals(server) as signals:
            announce(host, port, directions, key)
            server.run([listener])
        signals.check()


def announce(host: str, port: int, directions: Directions, key: str) -> None:
    if not (key or ipaddress.ip_address(host).is_loopback):
        log.warning("anyone who can reach this machine can use the server. Set NMT_API_KEY.")
    log.info(f"Serving {directions} at http://{f'[{host}]' if ':' in host else host}:{port}")


def server_for(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            _lingering(app),
            http=_Http,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
    )


def _lingering(app: ASGIApp) -> ASGIApp:
    """Read on after an early refusal. A client that still sends would see only a broken pipe."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        is_read = False

        async def received() -> Message:
            nonlocal is_read
            message = await receive()
            is_read = not message.get("more_body")
            return message

        async def sent(message: Message) -> None:
            if not is_read and message["type"] == "http.response.start" and _has_body(scope):
                # A next request would come in one read with this one's end, and escape `_Http`.
                message = {**message, "headers": [*message["headers"], (b"connection", b"close")]}
            if not is_read and message["type"] == "http.response.body":
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LINGER_SECONDS):
                        while not is_read:
                            await received()
                message = {"type": "http.response.body", "more_body": message.get("more_body")}
            await send(message)

        await app(scope, received, sent)

    return wrapped


def _has_body(scope: Scope) -> bool:
    headers = dict(scope["headers"])
    return b"transfer-encoding" in headers or int(headers.get(b"content-length", 0)) > 0


class _Signals(StopSignals):
    """Uvicorn knows only SIGINT and SIGTERM, and passes them on here once it has stopped."""

    def __init__(self, server: uvicorn.Server) -> None:
        super().__init__(deferred=True)
        self._server = server

    def _receive(self, number: int, frame: FrameType | None) -> None:
        super()._receive(number, frame)
        self._server.should_exit = True


class _Http(HttpToolsProtocol):
    """Adds a limit on a request's head, and answers broken HTTP in JSON too."""

    _head_bytes: int | None = 0  # None while a body is read

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            # Java's client offers HTTP/2 with each request, and httptools would then drop the body.
            head, end, body = data.partition(b"\r\n\r\n")
            data = _UPGRADE.sub(rb"\nX-Upgrade:", head) + end + body
        super().data_received(data)
        if (self._head_bytes or 0) > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("")

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        message = (
            f"The request is not valid HTTP, or its URL and headers are over {MAX_HEAD_BYTES:,} "
            "bytes. Percent-encode a query, and send a long text in the body."
        )
        response = error_response(Refusal(message))
        headers = [*response.raw_headers, (b"connection", b"close")]
        head = [b"HTTP/1.1 400 Bad Request", *map(b": ".join, headers)]
        self.transport.write(b"\r\n".join([*head, b"", response.body]))
        self.transport.close()
