"""The socket, the HTTP server, its log, and stopping."""

import asyncio
import errno
import ipaddress
import socket
from contextlib import suppress
from types import FrameType

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nmt.server import log
from nmt.server.app import build_app
from nmt.server.batching import batching_for
from nmt.server.directions import Directions
from nmt.server.hosts import Hosts
from nmt.server.logs import without_quoting_logs
from nmt.system.errors import UserError
from nmt.system.signals import StopSignals

MAX_HEAD_BYTES = 60_000  # the URL and the headers
_LINGER_SECONDS = 5


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise UserError(f"--port {port} is not from 0 to 65535.")
    try:
        candidates = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(candidates, key=lambda candidate: candidate[0] != socket.AF_INET)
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
            http="h11",
            h11_max_incomplete_event_size=MAX_HEAD_BYTES,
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


class _Signals(StopSignals):
    """Uvicorn knows only SIGINT and SIGTERM, and passes them on here once it has stopped."""

    def __init__(self, server: uvicorn.Server) -> None:
        super().__init__(deferred=True)
        self._server = server

    def _receive(self, number: int, frame: FrameType | None) -> None:
        super()._receive(number, frame)
        self._server.should_exit = True
