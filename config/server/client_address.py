from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network

from django.conf import settings
from django.http import HttpRequest


def client_address(request: HttpRequest) -> str:
    """Returns the client's IP address, for throttling. Behind the TLS proxy, its header says."""
    text: str = request.META.get("REMOTE_ADDR", "")
    if settings.SECURE_PROXY_SSL_HEADER:
        # Earlier entries are the client's own claims.
        text = request.headers.get("X-Forwarded-For", text).rpartition(",")[2].strip()
    with suppress(ValueError):
        address = ip_address(text)
        if isinstance(address, IPv6Address):
            # One subscriber has a whole /64.
            return str(address.ipv4_mapped or ip_network((address, 64), strict=False)[0])
    return text
