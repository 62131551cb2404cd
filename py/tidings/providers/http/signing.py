"""Signatures that more than one provider asks for."""

import hashlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from tidings.providers.payloads.content import as_json


def to_base64url(value: bytes) -> str:
    return urlsafe_b64encode(value).rstrip(b"=").decode()


def from_base64url(text: str) -> bytes:
    return urlsafe_b64decode(text + "==")


def load_p256_key(pem: str, setting: str) -> ec.EllipticCurvePrivateKey:
    key = _load_key(pem)
    if isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP256R1):
        return key
    raise ValueError(f"{setting} is not an unencrypted P-256 private key in PEM form")


def load_rsa_key(pem: str, setting: str) -> rsa.RSAPrivateKey:
    key = _load_key(pem)
    if isinstance(key, rsa.RSAPrivateKey):
        return key
    raise ValueError(f"{setting} is not an unencrypted RSA private key in PEM form")


def sign_jwt(
    key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey, claims: Mapping[str, object], **header: str
) -> str:
    algorithm = "RS256" if isinstance(key, rsa.RSAPrivateKey) else "ES256"
    segments = ({"alg": algorithm, "typ": "JWT", **header}, claims)
    signed = ".".join(to_base64url(as_json(segment)) for segment in segments)
    if isinstance(key, rsa.RSAPrivateKey):
        signature = key.sign(signed.encode(), padding.PKCS1v15(), SHA256())
    else:
        r, s = decode_dss_signature(key.sign(signed.encode(), ec.ECDSA(SHA256())))
        signature = r.to_bytes(32) + s.to_bytes(32)
    return f"{signed}.{to_base64url(signature)}"


def sha256_hex(value: bytes) -> str:
    return hashlib.sha256(value).hexdigest()


def canonical_request(query: str, headers: Mapping[str, str], body: bytes) -> tuple[str, str]:
    """The hash of a POST that Aliyun and Tencent sign, and the names of the headers in it."""
    names = sorted(headers)
    lines = "".join(f"{name}:{headers[name]}\n" for name in names)
    request = "\n".join(("POST", "/", query, lines, ";".join(names), sha256_hex(body)))
    return sha256_hex(request.encode()), ";".join(names)


def _load_key(pem: str) -> PrivateKeyTypes | None:
    try:
        return load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
