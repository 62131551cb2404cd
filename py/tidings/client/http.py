"""Requests to the hub's API. `http.client` follows no redirect, so the token goes nowhere else."""

import encodings.idna  # noqa: F401 (or else a thread imports it, and a fork inherits the lock)
import json
import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import datetime
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from tidings.client.errors import Failed, Refused, TidingsError, Unavailable
from tidings.client.events import encode
from tidings.version import VERSION

FIRST_PAUSE = 0.25
LARGEST_BODY = 15 * 1024 * 1024


def path_of(*names: object) -> str:
    segments = [quote(str(name), safe="") for name in names]
    for segment in segments:
        if segment in ("", ".", ".."):  # a proxy would read these as another endpoint
            raise Refused("invalid", f"{segment!r} cannot be a name in a URL")
    return "/" + "/".join(segments)


class Http:
    """Each request has a connection of its own, so threads and forks share nothing."""

    def __init__(
        self, url: str, token: str, timeout: float, retries: int, tls: ssl.SSLContext | None
    ) -> None:
        split = urlsplit(url)
        if split.scheme not in ("http", "https") or not split.hostname or "@" in split.netloc:
            raise ValueError("url must look like https://tidings.example.com, with no password")
        token = token.strip()
        # Checked here, because http.client would quote a bad one in its error.
        if not (token and token.isascii() and token.isprintable()):
            raise ValueError("token must be one line of ASCII, as `tidings token create` prints it")
        self._prefix = split.path.rstrip("/").removesuffix("/api/v1")
        self.url = f"{split.scheme}://{split.netloc}{self._prefix}"
        self._host = split.hostname
        self._port = split.port or (443 if split.scheme == "https" else 80)
        self._tls = (tls or ssl.create_default_context()) if split.scheme == "https" else None
        self._timeout, self._retries = timeout, retries
        self._token = token

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, object] | None = None,
        *,
        repeatable: bool = False,
    ) -> Any:
        given = {
            name: _query_value(value) for name, value in (query or {}).items() if value is not None
        }
        target = f"{path}?{urlencode(given, doseq=True)}" if given else path
        content = None if body is None else encode(body)
        for retry in range(self._retries if repeatable or method in ("GET", "PUT") else 0):
            try:
                return self._exchange(method, target, content)
            except Unavailable:
                time.sleep(min(FIRST_PAUSE * 2**retry, 5))
        return self._exchange(method, target, content)

    def items(self, path: str, query: Mapping[str, object]) -> Iterator[dict[str, Any]]:
        """Every item of a list, a page at a time."""
        while True:
            page = self.request("GET", path, query=query)
            yield from page["items"]
            if not page.get("next"):
                return
            # Only the cursor is taken from `next`, never its host or path.
            query = {**query, **dict(parse_qsl(urlsplit(page["next"]).query))}

    def post_events(self, app: str, events: Sequence[bytes]) -> list[int]:
        """One try, all or none."""
        body = b'{"events":[' + b",".join(events) + b"]}"
        reply = self._exchange("POST", path_of("apps", app, "events", "batch"), body)
        return [item["id"] for item in reply["items"]]

    def _exchange(self, method: str, target: str, body: bytes | None) -> Any:
        if body and len(body) > LARGEST_BODY:
            raise Refused("too_large", f"the body is larger than {LARGEST_BODY:,} bytes")
        target = f"{self._prefix}/api/v1{target}"
        try:
            with closing(self._connection()) as connection:
                connection.connect()
                # A server that refuses a large body answers and hangs up before it has all arrived.
                with suppress(ConnectionError, ssl.SSLEOFError):
                    connection.request(method, target, body, self._headers())
                with connection.getresponse() as response:
                    status, content = response.status, response.read()
        except (OSError, HTTPException) as error:
            # Without the cause, whose frames hold the token for tools that show local variables.
            failure: TidingsError = Unavailable(f"no answer from {self.url}: {error!r:.200}")
        else:
            if status == 204:
                return None
            reply = _parsed(content)
            if 200 <= status < 300 and reply is not None:
                return reply
            failure = self._failure(status, reply if isinstance(reply, dict) else {})
        raise failure

    def _connection(self) -> HTTPConnection:
        if self._tls:
            return HTTPSConnection(self._host, self._port, timeout=self._timeout, context=self._tls)
        return HTTPConnection(self._host, self._port, timeout=self._timeout)

    def _headers(self) -> dict[str, str]:
        return {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": "application/json",
            "User-Agent": f"tidings-client/{VERSION}",
        }

    def _failure(self, status: int, problem: dict[str, Any]) -> TidingsError:
        answered = f"{self.url} answered {status}"
        if status < 300:
            return Unavailable(f"{answered}, but not with JSON")
        if status < 400:
            hint = "The token is never sent on. Give the client the hub's final URL."
            return Refused("redirected", f"{answered}, a redirect", hint)
        if status < 500 and "code" in problem and "detail" in problem:
            return Refused(problem["code"], problem["detail"], problem.get("hint"))
        if status >= 500 or status in (408, 429):
            kind = Failed if status == 500 else Unavailable
            return kind(f"{answered}: {problem.get('detail', 'try again later')}")
        code = "too_large" if status == 413 else "unexpected_reply"
        return Refused(code, answered, "That came from something other than Tidings.")


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        return None


def _query_value(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return value.isoformat() if isinstance(value, datetime) else value
