"""Certificate mode: Alipay's numbering of certificates, and its chain of trust."""

import hashlib
import re
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----")
_RSA_SIGNATURES = "1.2.840.113549.1.1."


def rsa_certificates(pem: str) -> list[x509.Certificate]:
    """Loads a bundle's RSA certificates singly, as Alipay's also holds some that do not parse."""
    found = []
    for block in _PEM.findall(pem):
        with suppress(ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
            certificate = x509.load_der_x509_certificate(b64decode("".join(block.split())))
            signed_with = certificate.signature_algorithm_oid.dotted_string
            if signed_with.startswith(_RSA_SIGNATURES) and isinstance(
                certificate.public_key(), RSAPublicKey
            ):
                found.append(certificate)
    return found


def certificate_sn(certificate: x509.Certificate) -> str:
    name = f"{certificate.issuer.rfc4514_string()}{certificate.serial_number}"
    return hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()


def public_key_of(certificate: x509.Certificate) -> RSAPublicKey:
    key = certificate.public_key()
    assert isinstance(key, RSAPublicKey)
    return key


def succeeds(
    chain: Sequence[x509.Certificate], known: x509.Certificate, roots: Sequence[x509.Certificate]
) -> bool:
    """Whether the chain's first certificate is a genuine replacement for the known one.

    Every merchant holds a certificate under the same roots, so the name must match too.
    """
    now = datetime.now(UTC)
    return (
        bool(chain)
        and _common_name(chain[0]) == _common_name(known)
        and all(link.not_valid_before_utc <= now <= link.not_valid_after_utc for link in chain)
        and all(_is_authority(issuer) and _issued(link, issuer) for link, issuer in pairwise(chain))
        and any(_issued(chain[-1], root) for root in roots)
    )


def _common_name(certificate: x509.Certificate) -> list[str | bytes]:
    return [part.value for part in certificate.subject.get_attributes_for_oid(x509.OID_COMMON_NAME)]


def _is_authority(certificate: x509.Certificate) -> bool:
    try:
        return certificate.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
    except (x509.ExtensionNotFound, x509.DuplicateExtension, ValueError):
        return False


def _issued(certificate: x509.Certificate, issuer: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(issuer)
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm):
        return False
    return True
