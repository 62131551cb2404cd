"""Check and read a call from a WeChat Official Account."""

import hmac
from base64 import b64decode
from hashlib import sha1

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7
from defusedxml.ElementTree import ParseError, fromstring


def is_signed(signature: str, *covered: str) -> bool:
    expected = sha1("".join(sorted(covered)).encode()).hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode())


def read_fields(body: bytes) -> dict[str, str]:
    """Raises ValueError for anything but plain XML."""
    try:
        return {field.tag: (field.text or "").strip() for field in fromstring(body, True)}
    except (ParseError, LookupError) as error:
        raise ValueError(f"not valid XML: {error}") from None


def decrypt(encrypted: str, encoding_aes_key: str, app_id: str) -> bytes:
    """The message inside a call in safe mode. Raises ValueError."""
    key = b64decode(encoding_aes_key + "=")
    decryptor = Cipher(algorithms.AES(key), modes.CBC(key[:16])).decryptor()
    unpadder = PKCS7(256).unpadder()  # WeChat pads to 32 bytes
    plain = unpadder.update(decryptor.update(b64decode(encrypted)) + decryptor.finalize())
    plain += unpadder.finalize()
    end = 20 + int.from_bytes(plain[16:20])
    if plain[end:] != app_id.encode():
        raise ValueError("the message is for another app_id")
    return plain[20:end]
