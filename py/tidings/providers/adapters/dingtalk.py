"""DingTalk group robots."""

import hmac
import time
from base64 import b64encode

from tidings.providers.base import Message, Outcome, Verdict
from tidings.providers.http import JSON_HEADERS
from tidings.providers.http.own_url import OwnUrlAdapter
from tidings.providers.http.replies import ErrorCodes, accepted
from tidings.providers.payloads.chat import chat_text
from tidings.providers.payloads.content import Content, as_json, fit

_REQUEST_BYTES = 20_000
_TOO_FAST = (410100, 130101)
_PENALTY_SECONDS = 600.0
_ERRORS = ErrorCodes(
    {
        Verdict.DEFERRED: _TOO_FAST,
        Verdict.BAD_ADDRESS: (400013, 400101, 300005, 400102, 400106),
        Verdict.BAD_MESSAGE: (460101, 430101, 430102, 430103, 430104, 400105),
        Verdict.CONFIGURATION: (310000,),
    }
)


def signature(secret: str, milliseconds: int) -> str:
    signed = f"{milliseconds}\n{secret}".encode()
    return b64encode(hmac.digest(secret.encode(), signed, "sha256")).decode()


class DingTalk(OwnUrlAdapter):
    type = "dingtalk"
    channel = "dingtalk"

    async def deliver(self, message: Message, deadline: float) -> Outcome:
        def build(content: Content) -> bytes:
            return as_json({"msgtype": "text", "text": {"content": chat_text(message, content)}})

        url = self.target(message.address)
        if message.contact_secret:
            now = int(time.time() * 1000)
            url = url.update_query(timestamp=now, sign=signature(message.contact_secret, now))
        body = fit(message, build, len, _REQUEST_BYTES)
        reply = await self.request("POST", url, deadline, headers=JSON_HEADERS, data=body)
        answer = reply.json()
        if reply.ok and answer.get("errcode") == 0:
            return accepted()
        outcome = _ERRORS.failure(reply, answer.get("errcode"), answer.get("errmsg"))
        if answer.get("errcode") in _TOO_FAST:
            outcome.retry_after = _PENALTY_SECONDS
        return outcome
