import pytest
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from billing.channels.alipay.cyclic import CyclicChannel
from tests.billing.channels.stub import APP_ID, SELLER_ID, Stub, key_of


@pytest.fixture
def stub():
    return Stub()


@pytest.fixture
def channel(stub):
    return CyclicChannel(stub.gateway)


@pytest.fixture
def merchant(settings, tmp_path):
    """Settings for a gateway other than the built-in one, with our own key files."""
    private, public = tmp_path / "app.pem", tmp_path / "alipay.pem"
    private.write_bytes(
        key_of("app").private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )
    public.write_bytes(
        key_of("alipay").public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    )
    settings.ALIPAY_SIMULATED = False
    settings.ALIPAY_GATEWAY_URL = "https://gateway.test/gateway.do"
    settings.ALIPAY_APP_ID, settings.ALIPAY_SELLER_ID = APP_ID, SELLER_ID
    settings.ALIPAY_APP_PRIVATE_KEY_FILE, settings.ALIPAY_PUBLIC_KEY_FILE = (
        str(private),
        str(public),
    )
    return settings
