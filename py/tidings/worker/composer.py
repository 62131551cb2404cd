"""Turns a job into the message to send, and into the text to keep."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any
from urllib.parse import quote

import orjson

from tidings import rendering, settings
from tidings.db import exact_json
from tidings.providers.base import Attachment, Message
from tidings.rendering import Rendered, TemplateError
from tidings.rendering.repeats import counted
from tidings.rendering.values import MASK
from tidings.signing import credentials, links
from tidings.worker.database import Database
from tidings.worker.digests import DIGEST_TYPE, digest_data
from tidings.worker.job import Job
from tidings.worker.templates import Templates

_NOTHING: Mapping[str, Any] = {}
_WITHHELD = Rendered("******", "******", None)


class Composer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._templates = Templates(database)
        self._public_url = settings.public_url()

    async def compose(self, job: Job) -> tuple[Message, Rendered]:
        """Raises TemplateError. The second result has the event's secrets masked."""
        options = orjson.loads(job.options) if job.options else _NOTHING
        snapshot = exact_json.loads(job.snapshot) if job.snapshot else _NOTHING
        extras = exact_json.loads(job.variables) if job.variables else _NOTHING
        data_text, attachments = (job.data, []) if job.data else await self._payload(job)
        data = exact_json.loads(data_text)
        if repeats := options.get("repeats"):
            data["repeat_count"] = repeats
        locale, time_zone = snapshot.get("locale"), snapshot.get("time_zone", "UTC")
        template, sender = await self._templates.variant(job.template_id, job.channel, locale)

        recipient = {
            **snapshot.get("attributes", _NOTHING),
            "id": job.recipient,
            "locale": locale,
            "time_zone": time_zone,
        }
        event = {
            "id": job.event_id,
            "app": job.app,
            "type": job.type,
            "category": job.category,
            "urgency": job.urgency,
            "state": options.get("state"),
            "link": options.get("link"),
            "trace_id": options.get("trace_id"),
            "created_at": job.created_at,
        }

        if job.type == DIGEST_TYPE:
            data = await digest_data(self._database, self._templates, job, recipient, extras)

        acknowledge_token = extras.get("acknowledge_token")
        unsubscribe_url = acknowledge_url = receipt_url = None
        if job.options and (base := self._public_url or options.get("public_url")):
            if holder := options.get("unsubscribes"):
                unsubscribe_url = links.unsubscribe_url(
                    base, job.app, job.category, holder, job.event_id
                )
            if acknowledge_token:
                acknowledge_url = f"{base}/ack/{acknowledge_token}"
            if provider := options.get("receipts_for"):
                receipt_url = f"{base}/receipts/{quote(provider)}"

        def render(values: dict[str, Any]) -> Rendered:
            variables = rendering.variables(values, recipient, event)
            return template.render(
                job.channel,
                {**variables, **extras} if extras else variables,
                locale=locale,
                time_zone=time_zone,
                unsubscribe_url=unsubscribe_url,
                acknowledge_url=acknowledge_url,
            )

        if job.secrets:
            try:
                kept = render(data)
            except TemplateError as error:
                kept, masked_error = _WITHHELD, str(error)
            else:
                masked_error = "the template failed on the value of a secret"
            data = data | exact_json.loads(job.secrets)
            try:
                sent = render(data)
            except TemplateError:
                raise TemplateError(masked_error) from None  # the real one may quote a secret
        else:
            sent = kept = counted(render(data), repeats) if repeats else render(data)
        if acknowledge_token:  # or whoever may read the log could answer for the recipient
            kept = _masked(kept, acknowledge_token)
        if unsubscribe_url:
            kept = _masked(kept, unsubscribe_url.rpartition("/")[2])

        message = Message(
            job.message_id,
            job.address or "",
            sent.subject,
            sent.body,
            job.app,
            job.type,
            job.recipient,
            job.created_at,
            job.expires_at,
            job.timeout,
            html=sent.html,
            data=data,
            required_keys=job.required_keys or (),
            urgency=job.urgency,
            locale=locale,
            sender=sender,
            attachments=attachments,
            contact_secret=credentials.reveal(job.contact_secret) if job.contact_secret else None,
            acknowledge_token=acknowledge_token,
        )
        if job.options:
            for name in ("link", "trace_id", "thread_key", "reply_to", "registered_at"):
                setattr(message, name, options.get(name))
            message.unsubscribe_url = unsubscribe_url
            message.acknowledge_url = acknowledge_url
            message.receipt_url = receipt_url
        return message, kept

    async def _payload(self, job: Job) -> tuple[str, list[Attachment]]:
        (*_, data), *pieces = await self._database.read_binary(
            "SELECT * FROM tidings.event_payload(%s, %s)", [job.event_id, job.channel == "email"]
        )
        return data.decode(), [
            Attachment(filename, content_type, b"".join(row[3] for row in rows))
            for (_, filename, content_type), rows in groupby(pieces, lambda row: row[:3])
        ]


def _masked(text: Rendered, token: str) -> Rendered:
    html = text.html and text.html.replace(token, MASK)
    return Rendered(text.subject.replace(token, MASK), text.body.replace(token, MASK), html)
