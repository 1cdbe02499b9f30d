"""Every connection here is to the test's own loopback server. Name look-ups are mocked."""

import socket
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from config.core.errors import DomainError
from config.server.outbound import InternalHost, check_url, guarded_client, is_public
from tests.notifications.servers import Reply, web_server


@pytest.fixture
def server():
    with web_server() as server:
        yield server


@pytest.fixture
def named_url(server, monkeypatch):
    """A harmless-looking name that leads to the server."""
    server.lookups = []

    def resolve(host, port, *args, **kwargs):
        server.lookups.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", port or 0))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return f"http://hooks.example:{server.server_port}/"


def get(url, seconds=5, **options):
    with guarded_client(seconds, **options) as client:
        return client.get(url, follow_redirects=True)


def test_addresses_are_classified_without_connecting():
    internal = ["127.0.0.1", "0.0.0.0", "10.1.2.3", "100.64.0.1", "169.254.1.1", "224.0.0.1"]
    internal += [
        "::1",
        "fd00::1",
        "fe80::1",
        "::ffff:10.1.2.3",
        "64:ff9b::a01:203",
        "2002:a01:203::",
    ]
    assert not [text for text in internal if is_public(ip_address(text))]
    assert all(is_public(ip_address(text)) for text in ["11.1.2.3", "2400::1", "64:ff9b::b01:203"])


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "127.1"])
def test_any_spelling_of_an_internal_address_is_refused_when_saved(server, host):
    with pytest.raises(DomainError, match="internal host"):
        check_url(f"http://{host}:{server.server_port}/")


@pytest.mark.parametrize(
    "url",
    ["", "hooks.example", "ftp://a.example", "http://", "http://a.example:99999", "http://a..b"],
)
def test_a_malformed_address_is_refused(url):
    with pytest.raises(DomainError, match="full http"):
        check_url(url)


def test_a_name_that_leads_inside_is_refused(server, named_url):
    with pytest.raises(InternalHost):
        get(named_url)
    assert server.requests == []


@pytest.mark.parametrize("entry", ["hooks.example", "127.0.0.1", "127.0.0.0/8"])
def test_the_operator_can_allow_a_name_address_or_network(server, named_url, settings, entry):
    settings.ALLOWED_INTERNAL_HOSTS = [entry]
    assert get(named_url).status_code == 200
    assert server.lookups.count("hooks.example") == 1
    assert server.requests[0].headers["host"].startswith("hooks.example")


def test_trust_in_one_port_does_not_pass_through_a_redirect(server):
    with web_server() as other:
        server.answer = Reply(302, headers={"location": other.url})
        with pytest.raises(InternalHost):
            get(server.url, trusted_url=server.url)
    assert (len(server.requests), other.requests) == (1, [])


def test_a_dripping_reply_runs_out_of_time(server):
    server.answer = "drip"
    with pytest.raises(httpx.TimeoutException):
        get(server.url, 0.2, trusted_url=server.url)


@pytest.fixture
def certificate(tmp_path):
    """A file with the key and self-signed certificate of hooks.example."""
    key = ec.generate_private_key(ec.SECP256R1())
    name, day = x509.Name.from_rfc4514_string("CN=hooks.example"), timedelta(days=1)
    wall = datetime.now(UTC)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, wall - day, wall + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("hooks.example")]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path = tmp_path / "hooks.pem"
    path.write_bytes(private + signed.public_bytes(pem))
    return path


@pytest.mark.usefixtures("named_url")
def test_the_certificate_must_be_trusted_and_match_the_name(certificate, settings, monkeypatch):
    settings.ALLOWED_INTERNAL_HOSTS = ["127.0.0.1"]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with web_server(tls) as server:
        url = f"https://hooks.example:{server.server_port}/"
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            get(url)
        trusting = ssl.create_default_context(cafile=certificate)
        monkeypatch.setattr("config.server.outbound.tls_context", lambda: trusting)
        assert get(url).status_code == 200
        with pytest.raises(httpx.ConnectError, match="mismatch"):
            get(url.replace("hooks", "other"))
