"""Email over SMTP, on connections that are kept for the next message."""

import asyncio
import ssl
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic
from typing import Any

from aiohappyeyeballs import start_connection
from aiosmtplib import SMTP, SMTPResponseException

from tidings.providers.base import Adapter, Message, Outcome, Setting, Verdict
from tidings.providers.lookups import look_up
from tidings.providers.mail.headers import FROM, Heading, UnmailableError, heading_of, parse_mailbox
from tidings.providers.mail.mime import build_mail, message_id
from tidings.providers.mail.smtp_connection import (
    FAILURES,
    Connection,
    announce,
    hang_up,
    reset,
    send_content,
)
from tidings.providers.mail.smtp_replies import Step, verdict_for_reply
from tidings.providers.text import safe_detail

# Until the content goes out, giving up is safe, so a dead server is left early.
OPENING_SECONDS = 15.0
IDLE_SECONDS = 30.0  # later, a firewall may have forgotten the connection without a word
_PORTS = {"implicit": 465, "starttls": 587, "none": 25}


class Smtp(Adapter):
    type = "smtp"
    channel = "email"
    settings = (
        Setting("host", "The server's name or address", required=True),
        Setting("port", "By default 587; 465 with tls: implicit; 25 with tls: none", kind="number"),
        Setting("tls", "By default implicit on port 465, else starttls", choices=tuple(_PORTS)),
        FROM,
        Setting("username", "The account to log in as"),
        Setting("password", "The account's password", credential=True),
        Setting("ca_certificate", "PEM certificates to trust instead of the system's"),
        Setting("helo", "The name to greet the server with; by default this machine's"),
    )
    # RFC 5321 gives a server ten minutes for its final reply. Leaving sooner sends duplicates.
    timeout = 600.0

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__(config)
        self._sender = parse_mailbox(config["from"], "from")
        self._host = _host_name(config["host"], "host")
        self._helo = _host_name(config["helo"], "helo") if config.get("helo") else None
        port = config.get("port")
        self._tls = config.get("tls") or ("implicit" if port == 465 else "starttls")
        if self._tls not in _PORTS:
            raise ValueError("tls must be implicit, starttls or none")
        if port is not None and port not in range(1, 65536):
            raise ValueError("port must be a whole number from 1 to 65535")
        self._port = int(port or _PORTS[self._tls])
        self._context = None if self._tls == "none" else _tls_context(config.get("ca_certificate"))
        self._username, self._password = config.get("username"), config.get("password")
        if bool(self._username) != bool(self._password):
            raise ValueError("give both username and password, or neither")
        logins = (self._password, f"\0{self._username}\0{self._password}") if self._password else ()
        self._secrets = [self._password, *(b64encode(text.encode()).decode() for text in logins)]
        self._idle: list[Connection] = []

    async def send(self, message: Message) -> Outcome:
        try:
            heading = heading_of(message, self._sender)
        except UnmailableError as error:
            return error.outcome
        mail = build_mail(message, heading)
        deadline = monotonic() + message.timeout
        outcome = None
        if connection := self._take_idle():
            outcome = await self._transact(connection, heading, mail, deadline)
        outcome = outcome or await self._transact(self._new_connection(), heading, mail, deadline)
        assert outcome  # only a reused connection can turn out stale
        if outcome.verdict is Verdict.OK:
            outcome.provider_message_id = message_id(message, heading)
        # Addresses are masked later, by the spelling that the hub knows.
        detail = (outcome.detail or "").replace(heading.to.address, message.address)
        outcome.detail = safe_detail(detail, self._secrets)
        return outcome

    async def probe(self) -> Outcome:
        connection = self._new_connection()
        try:
            async with asyncio.timeout(OPENING_SECONDS):
                await self._open(connection)
                await connection.client.noop()
            await hang_up(connection)
        except FAILURES as error:
            outcome = _classify(error, connection.step)
            outcome.detail = safe_detail(outcome.detail or "", self._secrets)
            return outcome
        finally:
            connection.client.close()
        return Outcome(Verdict.OK)

    async def close(self) -> None:
        idle, self._idle = self._idle, []
        await asyncio.gather(*map(hang_up, idle))

    async def _transact(
        self, connection: Connection, heading: Heading, mail: bytes, deadline: float
    ) -> Outcome | None:
        """One mail on one connection. None: it had gone stale, and no content was sent on it."""
        client = connection.client
        reused, reusable = connection.step is not Step.CONNECT, False
        try:
            async with asyncio.timeout(min(OPENING_SECONDS, deadline - monotonic())):
                if not reused:
                    await self._open(connection)
                await announce(connection, heading, mail)
            async with asyncio.timeout(deadline - monotonic()):
                reply = await send_content(connection, mail)
            reusable = True
            return Outcome(Verdict.OK, f"{reply.code} {reply.message}")
        except FAILURES as error:
            if reused and _is_stale(error, connection.step):
                return None
            outcome = _classify(error, connection.step)
            if isinstance(error, SMTPResponseException) and outcome.verdict is not Verdict.NETWORK:
                reusable = await reset(connection)
            return outcome
        finally:
            if reusable:
                connection.idle_since = monotonic()
                self._idle.append(connection)
            else:
                client.close()

    def _take_idle(self) -> Connection | None:
        while self._idle and monotonic() - self._idle[0].idle_since > IDLE_SECONDS:
            self._idle.pop(0).client.close()
        return self._idle.pop() if self._idle else None

    def _new_connection(self) -> Connection:
        client = SMTP(
            hostname=self._host,
            local_hostname=self._helo,
            use_tls=self._tls == "implicit",
            start_tls=self._tls == "starttls",
            tls_context=self._context,
            timeout=None,
        )
        return Connection(client)

    async def _open(self, connection: Connection) -> None:
        client = connection.client
        addresses = await look_up(self._host, self._port)
        await client.connect(sock=await start_connection(addresses, happy_eyeballs_delay=0.25))
        self._helo = client.local_hostname  # finding it asks DNS, so once is enough
        try:
            await client.ehlo()
        except SMTPResponseException as refusal:
            if refusal.code < 500:
                raise
            await client.helo()
        if self._username and self._password:
            connection.step = Step.LOGIN
            await client.login(self._username, self._password)


def _is_stale(error: Exception, step: Step) -> bool:
    """Servers end a long or idle session by hanging up, with 421, or by deferring MAIL FROM."""
    if step is Step.CONTENT:
        return False
    if isinstance(error, SMTPResponseException):
        return error.code == 421 or (step is Step.SENDER and error.code < 500)
    return isinstance(error, ConnectionError)


def _classify(error: Exception, step: Step) -> Outcome:
    sent = step is Step.CONTENT
    if isinstance(error, SMTPResponseException):
        verdict = verdict_for_reply(step, error.code, error.message)
        detail = f"{step}: {error.code} {error.message}"
        return Outcome(verdict, detail, unknown=sent and verdict is Verdict.NETWORK)
    if isinstance(error, TimeoutError):
        hint = "; is this a port for tls: implicit?" if step is Step.CONNECT else ""
        return Outcome(Verdict.TIMEOUT, f"{step}: no reply in time{hint}", unknown=sent)
    for cause in (error, error.__cause__):
        if isinstance(cause, ssl.SSLCertVerificationError):
            detail = f"the certificate was refused: {cause.verify_message}"
            return Outcome(Verdict.CONFIGURATION, detail)
        if isinstance(cause, ssl.SSLError) and cause.reason == "WRONG_VERSION_NUMBER":
            return Outcome(Verdict.CONFIGURATION, "this port does not start with TLS; check tls")
    if isinstance(error, OSError):
        return Outcome(Verdict.NETWORK, f"{step}: {error}", unknown=sent)
    # What is left is a server that offers no STARTTLS, or no way to log in.
    return Outcome(Verdict.CONFIGURATION, f"{step}: {error}")


def _host_name(text: str, setting: str) -> str:
    host = text.strip()
    with suppress(UnicodeError):
        if len(host.split()) == 1 and "/" not in host and host.count(":") != 1:
            return host.encode("idna").decode()
    raise ValueError(f"{setting} must be a host name or address, without a scheme or port")


def _tls_context(pem: str | None) -> ssl.SSLContext:
    if not pem:
        return ssl.create_default_context()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        # Bundles often carry comments in other scripts, which the ssl module refuses.
        context.load_verify_locations(cadata=pem.encode("ascii", "ignore").decode())
    except (ssl.SSLError, ValueError):
        raise ValueError("ca_certificate must be the text of a PEM certificate") from None
    return context
