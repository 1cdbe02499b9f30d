"""An HTTP client that refuses internal hosts, for webhooks and statement downloads.

Someone other than the operator chooses those addresses. The address that is checked is the one
connected to, so a name cannot change in between.
"""

import socket
import ssl
import time
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import httpcore
import httpx
from django.conf import settings
from django.utils.translation import gettext_lazy as _

from config.core.errors import DomainError
from config.core.messages import Message

DEFAULT_PORTS = {"http": 80, "https": 443}
GLOBAL_UNICAST = ip_network("2000::/3")
NAT64 = ip_network("64:ff9b::/96")

tls_context = cache(httpx.create_ssl_context)


class InternalHost(httpx.ConnectError):
    def __init__(self, host: str) -> None:
        text = _(
            "%(host)s is an internal host. To allow it, add it to TIDEOVER_ALLOWED_INTERNAL_HOSTS."
        )
        super().__init__(Message(text, host=host))


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast
    if address in NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    return address in GLOBAL_UNICAST and address.is_global and not address.sixtofour


def _check_addresses(host: str, addresses: list[str]) -> None:
    allowed = settings.ALLOWED_INTERNAL_HOSTS
    if host in allowed:
        return
    networks = [ip_network(entry, strict=False) for entry in allowed if "/" in entry]
    for address in map(ip_address, addresses):
        listed = str(address) in allowed or any(address in network for network in networks)
        if not (listed or is_public(address)):
            raise InternalHost(host)


def _resolve(host: str, flags: int = 0) -> list[str]:
    answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)
    return [str(answer[4][0]) for answer in answers]


def check_url(url: str, *, param: str = "url") -> None:
    """Refuses a malformed or plainly internal address. Names are checked at each connection."""
    try:
        parts = httpx.URL(url)
        host = parts.raw_host.decode()
        if parts.scheme not in DEFAULT_PORTS or not parts.host or not 0 < _port(parts) < 2**16:
            raise ValueError(url)
        with suppress(socket.gaierror):
            literal = "127.0.0.1" if host == "localhost" else host
            _check_addresses(host, _resolve(literal, socket.AI_NUMERICHOST))
    except (httpx.InvalidURL, ValueError):
        raise DomainError(_("Give a full http or https address."), field=param) from None
    except InternalHost as error:
        raise DomainError(str(error), field=param) from None


def _port(url: httpx.URL) -> int:
    return DEFAULT_PORTS.get(url.scheme, 0) if url.port is None else url.port


class _Guard(httpcore.SyncBackend):
    """Opens connections to permitted addresses, and keeps the time of the current exchange."""

    def __init__(self, trusted: httpx.URL) -> None:
        self.trusted = (trusted.raw_host.decode(), _port(trusted))
        self.deadline = 0.0

    def time_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise httpcore.ReadTimeout("timed out")
        return left

    def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> "_TimedStream":
        try:
            addresses = _resolve(host)
        except (OSError, UnicodeError) as error:
            raise httpcore.ConnectError(f"Cannot resolve {host}") from error
        if (host, port) != self.trusted:
            _check_addresses(host, addresses)
        for address in addresses[:-1]:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                share = self.time_left() / len(addresses)
                return _TimedStream(super().connect_tcp(address, port, share), self)
        return _TimedStream(super().connect_tcp(addresses[-1], port, self.time_left()), self)


class _TimedStream(httpcore.NetworkStream):
    """Applies one deadline to a whole exchange.

    httpx times each read alone, so a server that drips bytes could hold us for ever.
    """

    def __init__(self, stream: httpcore.NetworkStream, guard: _Guard) -> None:
        self.stream = stream
        self.guard = guard

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self.stream.read(max_bytes, self.guard.time_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self.stream.write(buffer, self.guard.time_left())

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> "_TimedStream":
        secured = self.stream.start_tls(ssl_context, server_hostname, self.guard.time_left())
        return _TimedStream(secured, self.guard)

    def get_extra_info(self, info: str) -> Any:
        return self.stream.get_extra_info(info)

    def close(self) -> None:
        self.stream.close()


class _GuardedTransport(httpx.HTTPTransport):
    def __init__(self, timeout_seconds: float, trusted_url: str) -> None:
        self.timeout_seconds = timeout_seconds
        self.guard = _Guard(httpx.URL(trusted_url))
        self._pool = httpcore.ConnectionPool(tls_context(), network_backend=self.guard)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        self.guard.deadline = time.monotonic() + self.timeout_seconds
        return super().handle_request(request)


def guarded_client(timeout_seconds: float, *, trusted_url: str = "") -> httpx.Client:
    """A client for one thread, which raises InternalHost rather than connect to one.

    The time-out covers a whole exchange. The host and port of `trusted_url`, which the operator
    must have configured, are allowed too.
    """
    return httpx.Client(transport=_GuardedTransport(timeout_seconds, trusted_url))
