"""Keys for the push services' tests."""

from base64 import urlsafe_b64encode

from cryptography.hazmat.primitives import serialization


def pem(private_key):
    return private_key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()


def base64url(value):
    return urlsafe_b64encode(value).rstrip(b"=").decode()


def public_point(private_key):
    return base64url(
        private_key.public_key().public_bytes(
            serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        )
    )
