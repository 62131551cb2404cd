"""A real SMTP server and a real webhook receiver that hand over whatever reaches them."""

import base64
import email
import email.policy
import hmac
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, Envelope, Session

from tidings.dev.ports import LOOPBACK


@dataclass(frozen=True)
class Mail:
    to: str
    subject: str
    text: str
    html: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return _printable(f"email to {self.to}: {self.subject}\n{self.text.strip()}")


@dataclass(frozen=True)
class Webhook:
    path: str
    body: str
    signature_is_valid: bool

    def __str__(self) -> str:
        signature = "verified" if self.signature_is_valid else "NOT verified"
        return _printable(f"webhook to {self.path}, signature {signature}\n{self.body}")


Arrival = Mail | Webhook


def _printable(text: str) -> str:
    """Keep a message's control characters from steering the terminal."""
    return "\n  ".join(
        "".join(letter if letter.isprintable() else " " for letter in line)
        for line in text.splitlines()
    )


@contextmanager
def mail_sink(
    port: int, receive: Callable[[Arrival], None], is_busy: Callable[[], bool] = lambda: False
) -> Iterator[None]:
    """Refuses any address that starts with `bounce`."""

    class Handler:
        async def handle_RCPT(
            self, server: SMTP, session: Session, envelope: Envelope, address: str, _: list[str]
        ) -> str:
            if address.startswith("bounce"):
                return "550 5.1.1 No such mailbox"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
            if is_busy():
                return "451 4.3.2 Too busy, try again later"
            content = envelope.original_content or b""
            message = email.message_from_bytes(content, policy=email.policy.default)
            body = message.get_body(("plain", "html"))
            text = body.get_content() if body else ""
            rich = message.get_body(("html",))
            html = rich.get_content() if rich else None
            receive(Mail(", ".join(envelope.rcpt_tos), message.get("Subject", ""), text, html))
            return "250 OK"

    controller = Controller(Handler(), LOOPBACK, port, server_hostname="localhost")
    controller.start()
    try:
        yield
    finally:
        controller.stop()


@contextmanager
def webhook_sink(port: int, key: bytes, receive: Callable[[Arrival], None]) -> Iterator[None]:
    """Checks each request against `key` as the Standard Webhooks specification describes."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            prefix = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}."
            digest = hmac.digest(key, prefix.encode() + body, "sha256")
            expected = "v1," + base64.b64encode(digest).decode()
            is_valid = expected in self.headers.get("webhook-signature", "").split()
            receive(Webhook(self.path, body.decode(errors="replace"), is_valid))
            self.send_response(204)
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            """`receive` reports each request."""

    class Server(ThreadingHTTPServer):
        request_queue_size = 256  # a worker opens many connections at once

    with Server((LOOPBACK, port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
