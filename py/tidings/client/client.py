"""Sending events and alarms, and waiting for the hub's answer."""

import asyncio
import ssl
from typing import Any, Unpack

from tidings.client import connections, events
from tidings.client.database import Database
from tidings.client.endpoints import Endpoints
from tidings.client.errors import Unavailable
from tidings.client.events import Data, Options, Recipients
from tidings.client.http import Http, path_of
from tidings.client.storable import alarm_data


class Client(Endpoints):
    """One app's way to the hub. Threads and forked processes can share it.

    Sending on your own connections needs only `app`. For anything else give `url` and `token`,
    or `database_url`, which can only send.
    """

    def __init__(
        self,
        app: str,
        url: str | None = None,
        token: str | None = None,
        *,
        database_url: str | None = None,
        timeout: float = 10,
        retries: int = 2,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        if (url is None) != (token is None):
            raise ValueError("url and token go together")
        http = None if url is None else Http(url, token or "", timeout, retries, tls)
        super().__init__(app, http)
        self._database = None if database_url is None else Database(database_url, timeout)

    def __repr__(self) -> str:
        return f"Client({self.app!r}" + (f", {self._http.url!r})" if self._http else ")")

    def send(
        self,
        type: str,
        recipients: Recipients = events.LEFT_OUT,
        data: Data | None = None,
        *,
        connection: object = None,
        **options: Unpack[Options],
    ) -> int:
        """Returns the event's id. With `connection`, it commits or rolls back with your work."""
        event = events.build(type, recipients, data, options)
        if connection is None:
            return self._post(event)
        return connections.send(connection, self.app, events.encode(event).decode())

    async def asend(
        self,
        type: str,
        recipients: Recipients = events.LEFT_OUT,
        data: Data | None = None,
        *,
        connection: object = None,
        **options: Unpack[Options],
    ) -> int:
        """`send`, for async code and async connections."""
        event = events.build(type, recipients, data, options)
        if connection is None:
            return await asyncio.to_thread(self._post, event)
        return await connections.asend(connection, self.app, events.encode(event).decode())

    def alarm(
        self,
        type: str,
        exception: BaseException,
        recipients: Recipients = None,
        data: Data | None = None,
        *,
        connection: object = None,
        **options: Unpack[Options],
    ) -> int:
        """Sends `exception`, `message`, `traceback` and `host` with `data`, all cut to fit."""
        described = alarm_data(exception, data)
        return self.send(type, recipients, described, connection=connection, **options)

    async def aalarm(
        self,
        type: str,
        exception: BaseException,
        recipients: Recipients = None,
        data: Data | None = None,
        *,
        connection: object = None,
        **options: Unpack[Options],
    ) -> int:
        """`alarm`, for async code and async connections."""
        described = alarm_data(exception, data)
        return await self.asend(type, recipients, described, connection=connection, **options)

    def own_way(self) -> Database | Http:
        """How events go when the caller gives no connection."""
        if way := self._database or self._http:
            return way
        raise ValueError("without a connection, the Client needs a url and token or a database_url")

    def _post(self, event: dict[str, Any]) -> int:
        way, event = self.own_way(), events.keyed(event)
        try:
            if isinstance(way, Database):
                return way.post_events(self.app, [events.encode(event)])[0]
            path = path_of("apps", self.app, "events")
            return int(way.request("POST", path, event, repeatable=True)["id"])
        except Unavailable as error:
            error.idempotency_key = event["idempotency_key"]
            raise
