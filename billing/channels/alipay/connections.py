"""HTTP to Alipay. A call is sent once: nothing here retries it or follows its redirect."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import httpx
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from config.server.outbound import guarded_client, tls_context

NOT_SENT = "CONNECT_FAILED"
GARBLED = "GARBLED"
DOWNLOAD_SECONDS = 300

Write = Callable[[bytes], object]


class TransportFault(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Connections:
    """One keep-alive connection for each call in flight, kept for whichever thread calls next."""

    def __init__(
        self,
        connect: Callable[[], httpx.BaseTransport],
        download_client: Callable[[], httpx.Client],
        timeout_seconds: float,
    ) -> None:
        self._connect = connect
        self._download_client = download_client
        self._timeout_seconds = timeout_seconds
        self._timeouts = httpx.Timeout(timeout_seconds).as_dict()
        self._idle: deque[httpx.BaseTransport] = deque()

    @classmethod
    def from_settings(cls) -> "Connections":
        timeout = settings.ALIPAY_TIMEOUT_SECONDS
        if settings.ALIPAY_SIMULATED:
            simulator = import_string(settings.ALIPAY_SIMULATOR_TRANSPORT)
            return cls(simulator, lambda: httpx.Client(transport=simulator()), timeout)
        try:
            proxy = httpx.Proxy(settings.ALIPAY_PROXY_URL) if settings.ALIPAY_PROXY_URL else None
        except (ValueError, httpx.InvalidURL):
            raise ImproperlyConfigured("ALIPAY_PROXY_URL: Use an http or https address.") from None
        tls = tls_context()
        return cls(
            lambda: httpx.HTTPTransport(verify=tls, proxy=proxy),
            lambda: guarded_client(DOWNLOAD_SECONDS, trusted_url=settings.ALIPAY_GATEWAY_URL),
            timeout,
        )

    def send(self, request: httpx.Request, write: Write, limit: int) -> None:
        """Writes out the reply's body. Raises TransportFault unless all of a 200 reply came."""
        request.extensions["timeout"] = self._timeouts
        deadline = time.monotonic() + self._timeout_seconds
        try:
            transport = self._idle.pop()
        except IndexError:
            transport = self._connect()
        try:
            with _as_faults(), closing(transport.handle_request(request)) as response:
                _drain(response, write, limit, deadline)
        finally:
            self._idle.append(transport)

    def download(self, url: str, write: Write, limit: int) -> None:
        """As `send`, for an address that a reply named, which must not be an internal one."""
        deadline = time.monotonic() + DOWNLOAD_SECONDS
        with (
            _as_faults(),
            self._download_client() as client,
            client.stream("GET", url, follow_redirects=True) as response,
        ):
            _drain(response, write, limit, deadline)


def _drain(response: httpx.Response, write: Write, limit: int, deadline: float) -> None:
    size = 0
    for chunk in response.iter_bytes():
        size += len(chunk)
        if size > limit:
            raise TransportFault(GARBLED, f"The reply is larger than {limit:,} bytes.")
        if time.monotonic() > deadline:
            raise TransportFault("TIMEOUT", "The reply came too slowly.")
        write(chunk)
    if (status := response.status_code) != httpx.codes.OK:
        raise TransportFault(f"HTTP_{status}", httpx.codes.get_reason_phrase(status))


@contextmanager
def _as_faults() -> Iterator[None]:
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL) as error:
        # Only these come before the first byte. A reused connection never raises them.
        raise TransportFault(NOT_SENT, str(error)) from error
    except httpx.TimeoutException as error:
        raise TransportFault("TIMEOUT", str(error)) from error
    except (httpx.HTTPError, OSError) as error:
        raise TransportFault("CONNECTION_LOST", str(error)) from error
