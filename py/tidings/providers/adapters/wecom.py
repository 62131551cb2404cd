"""WeCom group robots."""

from tidings.providers.base import Message, Outcome, Verdict
from tidings.providers.http import JSON_HEADERS
from tidings.providers.http.own_url import OwnUrlAdapter
from tidings.providers.http.replies import ErrorCodes, accepted
from tidings.providers.payloads.chat import chat_text
from tidings.providers.payloads.content import as_json, fit

_TEXT_BYTES = 2048
_ERRORS = ErrorCodes(
    {
        Verdict.DEFERRED: (45009,),
        Verdict.BAD_ADDRESS: (93000,),
        Verdict.BAD_MESSAGE: (40008, 40058),
    }
)


class WeCom(OwnUrlAdapter):
    type = "wecom"
    channel = "wecom"

    async def deliver(self, message: Message, deadline: float) -> Outcome:
        text = fit(message, lambda content: chat_text(message, content).encode(), len, _TEXT_BYTES)
        body = as_json({"msgtype": "text", "text": {"content": text.decode()}})
        reply = await self.request(
            "POST", self.target(message.address), deadline, headers=JSON_HEADERS, data=body
        )
        answer = reply.json()
        if reply.ok and answer.get("errcode") == 0:
            return accepted()
        return _ERRORS.failure(reply, answer.get("errcode"), answer.get("errmsg"))
