"""The simulated merchant's identity, and a key pair for each side of the wire."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from django.conf import settings

APP_ID = "9021000000000001"
SELLER_ID = "2088000000000001"


@dataclass(frozen=True)
class Keys:
    app_private_key_file: Path
    app_public_key_file: Path
    alipay_private_key_file: Path
    alipay_public_key_file: Path
    app_id: str = APP_ID
    seller_id: str = SELLER_ID


def ensure_keys() -> Keys:
    folder = Path(settings.TIDEOVER_HOME) / "sandbox-keys"
    if not folder.exists():
        _generate(folder)
    return Keys(
        app_private_key_file=folder / "app_private.pem",
        app_public_key_file=folder / "app_public.pem",
        alipay_private_key_file=folder / "alipay_private.pem",
        alipay_public_key_file=folder / "alipay_public.pem",
    )


def _generate(folder: Path) -> None:
    """Generates the keys. Their folder appears whole, by a rename that only one process wins."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=folder.parent))
    for owner in ("app", "alipay"):
        key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        private = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
        public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        for half, pem in (("private", private), ("public", public)):
            file = draft / f"{owner}_{half}.pem"
            file.touch(mode=0o600)
            file.write_bytes(pem)
    try:
        draft.rename(folder)
    except OSError:
        shutil.rmtree(draft)
        if not folder.exists():
            raise
