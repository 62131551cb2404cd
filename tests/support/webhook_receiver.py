"""A webhook endpoint on loopback that checks signatures with the reference library."""

from base64 import b64encode

import pytest
from standardwebhooks import Webhook

from tests.support.http_server import LocalServer

WEBHOOK_SECRET = "whsec_" + b64encode(b"thirty-two bytes for tests only!").decode()


class WebhookReceiver(LocalServer):
    """A LocalServer: `script` its replies, `wait_for` its requests. Any path is an endpoint."""

    secret = WEBHOOK_SECRET

    @property
    def config(self):
        """Settings for a webhook provider that may reach this receiver."""
        return {"secret": self.secret, "allow_hosts": ["127.0.0.1"]}

    def payloads(self, count=0, secret=None):
        """Every body so far, verified and parsed, once there are at least `count`."""
        verifier = Webhook(secret or self.secret)
        return [verifier.verify(r.body, dict(r.headers)) for r in self.wait_for(count)]


@pytest.fixture
def webhook_receiver():
    with WebhookReceiver() as receiver:
        yield receiver
