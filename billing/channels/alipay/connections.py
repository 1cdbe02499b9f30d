"""HTTP to the gateway. Nothing here retries or follows a redirect: one call is one send."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

import httpx
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

NOT_SENT = "CONNECT_FAILED"
GARBLED = "GARBLED"


class TransportFault(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Connections:
    """One keep-alive connection for each call in flight, kept for whichever thread calls next."""

    def __init__(self, connect: Callable[[], httpx.BaseTransport], timeout_seconds: float) -> None:
        self._connect = connect
        self._idle: deque[httpx.BaseTransport] = deque()
        self._timeouts = httpx.Timeout(timeout_seconds).as_dict()
        self.timeout_seconds = timeout_seconds

    @classmethod
    def from_settings(cls) -> "Connections":
        timeout = settings.ALIPAY_TIMEOUT_SECONDS
        if settings.ALIPAY_SIMULATED:
            return cls(lambda: import_string(settings.ALIPAY_SIMULATOR_TRANSPORT)(), timeout)
        try:
            proxy = httpx.Proxy(settings.ALIPAY_PROXY_URL) if settings.ALIPAY_PROXY_URL else None
        except (ValueError, httpx.InvalidURL):
            raise ImproperlyConfigured("ALIPAY_PROXY_URL must be an http(s) address.") from None
        tls = httpx.create_ssl_context()
        return cls(partial(httpx.HTTPTransport, verify=tls, proxy=proxy), timeout)

    def receive(
        self, request: httpx.Request, write: Callable[[bytes], object], limit: int, seconds: float
    ) -> None:
        """Writes out the reply's body. Raises TransportFault unless all of a 200 reply came."""
        request.extensions["timeout"] = self._timeouts
        deadline = time.monotonic() + seconds
        with self._borrow() as transport, closing(transport.handle_request(request)) as response:
            for chunk in response.iter_bytes():
                limit -= len(chunk)
                if limit < 0:
                    raise TransportFault(GARBLED, "The reply is too large.")
                if time.monotonic() > deadline:
                    raise TransportFault("TIMEOUT", "The reply came too slowly.")
                write(chunk)
            if response.status_code != httpx.codes.OK:
                status = response.status_code
                raise TransportFault(f"HTTP_{status}", httpx.codes.get_reason_phrase(status))

    @contextmanager
    def _borrow(self) -> Iterator[httpx.BaseTransport]:
        try:
            transport = self._idle.pop()
        except IndexError:
            transport = self._connect()
        try:
            yield transport
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            # Only these come before the first byte. A reused connection never raises them.
            raise TransportFault(NOT_SENT, str(error)) from error
        except httpx.TimeoutException as error:
            raise TransportFault("TIMEOUT", str(error)) from error
        except (httpx.HTTPError, OSError) as error:
            raise TransportFault("CONNECTION_LOST", str(error)) from error
        finally:
            self._idle.append(transport)
