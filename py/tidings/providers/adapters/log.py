"""One line of JSON on the worker's standard output, for a log collector to pick up."""

import orjson

from tidings.providers.base import Adapter, Message, Outcome, Verdict


class Log(Adapter):
    type = "log"
    channel = "log"

    async def send(self, message: Message) -> Outcome:
        # Without the event's data, which may hold secrets.
        line = {
            "id": message.id,
            "timestamp": message.created_at,
            "app": message.app,
            "type": message.type,
            "recipient": message.recipient,
            "urgency": message.urgency,
            "subject": message.subject,
            "body": message.body,
            "trace_id": message.trace_id,
        }
        try:
            # Not through `logging`, where a level could drop a line that was reported as sent.
            print(orjson.dumps(line, option=orjson.OPT_UTC_Z).decode(), flush=True)
        except (OSError, ValueError) as error:
            return Outcome(Verdict.REFUSED, f"standard output: {type(error).__name__}")
        return Outcome(Verdict.OK)
