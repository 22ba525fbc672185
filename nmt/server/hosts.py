"""Which host names and web sites the server answers, and the address that a client used.

A web site can send requests to a server on its visitor's machine. They carry its `Origin`. If it
points its own name at that machine (DNS rebinding), they carry that name as their `Host`.
"""

import ipaddress
import re
import socket
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from starlette.requests import HTTPConnection

from nmt.server import Refusal
from nmt.system.errors import UserError

_AUTHORITY = re.compile(r"(?:([a-z0-9_.-]{1,253})|\[([0-9a-f:.]{2,45})\])(?::([0-9]{1,5}))?")
# The origin of a browser's extension or a desktop program. Tauri uses HTTP for its own on Windows.
_NO_WEB_SITE = re.compile(r"(?!https?:)[a-z][a-z+.-]*://.*|https?://tauri\.localhost")
_PRIVATE_ENDINGS = (".local", ".internal", ".home.arpa")  # nobody can register such a name
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Authority(NamedTuple):
    name: str
    port: int | None


class Hosts:
    def __init__(
        self, address: str, named: Iterable[str] = (), has_key: bool = False, name: str = ""
    ) -> None:
        """It listens on `address`, which the user called `name`, and allows the `named` hosts."""
        self._is_public = not _is_loopback(address)
        self._name = name.lower().removesuffix(".")
        self._named = {_host_name(host) for host in named}
        self._has_key = has_key

    def check(self, request: HTTPConnection) -> None:
        host = request.headers.get("host")  # every browser sends it
        if host is not None and not self._allows_host(host):
            raise Refusal(
                "This server does not answer under that host name. "
                "To allow the name, start it with --allow-host NAME.",
                403,
            )
        origin = request.headers.get("origin")
        if origin is not None and not self._allows_origin(origin, request):
            raise Refusal(
                "This server does not answer other web sites. "
                "To allow a site, start it with --allow-host NAME.",
                403,
            )

    def _allows_host(self, host: str) -> bool:
        if not (authority := _parsed(host)):
            return False
        name = authority.name
        if name == self._name or name in self._named or _is_loopback(name):
            return True
        if not self._is_public:
            return False
        is_private = "." not in name or name.endswith(_PRIVATE_ENDINGS)
        is_machine = _is_address(name) or name == socket.gethostname().lower()
        return self._has_key or is_private or is_machine

    def _allows_origin(self, origin: str, request: HTTPConnection) -> bool:
        if self._has_key or _NO_WEB_SITE.fullmatch(origin):
            return True
        # No script can set this header. It vouches for our page behind a proxy that changes Host.
        if request.headers.get("sec-fetch-site") == "same-origin":
            return True
        scheme, _, host = origin.partition("://")
        if not (site := _parsed(host)):
            return False
        if site.name in self._named:
            return True
        if not (wanted := _parsed(_asked_host(request))):
            return False
        default_port = _DEFAULT_PORTS.get(scheme)
        is_same_name = site.name == wanted.name or all(map(_is_loopback, (site.name, wanted.name)))
        return is_same_name and (site.port or default_port) == (wanted.port or default_port)


def _host_name(host: str) -> str:
    """The name alone, as browsers send it. The user may have given a whole URL."""
    authority = host.split("://")[-1].partition("/")[0]
    if ":" in authority and _is_address(authority):
        authority = f"[{authority}]"
    if not (parsed := _parsed(authority)):
        raise UserError(
            f"--allow-host {host} is not a host's name, such as translate.example.org. Give the "
            "option once for each name, without wildcards, and write other scripts as xn--."
        )
    return parsed.name


def client_url(request: HTTPConnection) -> str:
    """The server's root as the client addressed it, which a reverse proxy tells in headers.

    Only the client that sent these headers gets the URL, so a false one misleads nobody else.
    """
    scheme = "https" if _forwarded(request, "proto").lower() == "https" else "http"
    folders = quote(_forwarded(request, "prefix"), safe="/%").split("/")
    return "/".join([f"{scheme}://{_asked_host(request)}", *filter(None, folders), ""])


def _asked_host(request: HTTPConnection) -> str:
    forwarded = _forwarded(request, "host")
    return forwarded if _parsed(forwarded) else request.url.netloc


def _forwarded(request: HTTPConnection, name: str) -> str:
    """From `X-Forwarded-NAME` or RFC 7239's `Forwarded`. The first proxy is the client's."""
    if value := request.headers.get(f"x-forwarded-{name}"):
        return value.partition(",")[0].strip()
    first_proxy = request.headers.get("forwarded", "").partition(",")[0]
    pairs = (pair.strip().partition("=") for pair in first_proxy.split(";"))
    return next((value.strip('"') for key, _, value in pairs if key.lower() == name), "")


def _parsed(host: str) -> Authority | None:
    if not (match := _AUTHORITY.fullmatch(host.lower())):
        return None
    name, ipv6, port = match.groups()
    return Authority(ipv6 or name.removesuffix("."), int(port) if port else None)


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(name: str) -> bool:
    if name == "localhost" or name.endswith(".localhost"):
        return True
    return _is_address(name) and ipaddress.ip_address(name).is_loopback
