"""HTTP requests through libcurl, each sent at most once, and what it means when one fails."""

import asyncio
import math
import os
import re
import socket
import ssl
from collections.abc import Mapping
from email import message_from_bytes
from ipaddress import ip_address
from time import monotonic
from typing import Any, NamedTuple

import pycurl
from yarl import URL

from tidings import settings
from tidings.providers.base import Outcome, Verdict
from tidings.providers.guard import BLOCKED, Guard, literal_address
from tidings.providers.http.proxy import proxy_for, tunnel_ends
from tidings.providers.http.transfers import Result, Transfers
from tidings.providers.lookups import look_up

REPLY_LIMIT = 64 * 1024
# Servers close idle connections, and a request that meets such a close has an unknown outcome.
_IDLE_SECONDS = 15
# Connections kept beyond the most that were ever in use at once. A handshake costs ten requests.
_SPARE_CONNECTIONS = 512
# libcurl would send a line break in a header as it is.
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_STATUS_LINE = re.compile(rb"HTTP/1\.[01][ \t]+([1-9]\d\d)\s")
# What libcurl says of a reply with no status. Despite its name, the second is for any protocol.
_NOT_HTTP = (pycurl.E_UNSUPPORTED_PROTOCOL, pycurl.E_FTP_WEIRD_SERVER_REPLY, pycurl.E_OK)


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]  # of a failure or a 202 only, since parsing them slows every call
    body: bytes


class Transport:
    """A pool of connections, all of which have passed the same guard, if there is one."""

    def __init__(self, guard: Guard | None, bad_certificate: Verdict) -> None:
        self._guard = guard
        self._bad_certificate = bad_certificate
        self._has_proxy = bool(settings.proxy_url())
        self._transfers = Transfers()
        self._idle: list[_Call] = []
        self._calls_made = 0

    async def request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes, seconds: float
    ) -> Response | Outcome:
        """A GET or a POST. An Outcome says why no status came back in time."""
        lines = [f"{name}: {value}" for name, value in headers.items()]
        if not (text := "".join(lines)).isprintable() and _CONTROL.search(text):
            return Outcome(Verdict.CONFIGURATION, "a setting cannot be put in a header")
        call = self._idle.pop() if self._idle else self._new_call()
        call.prepare(url, lines, body if method == "POST" else None, seconds)
        deadline = monotonic() + seconds
        if self._has_proxy:
            result = await self._perform_by_route(call, URL(url, encoded=True), deadline)
        else:
            result = await self._perform(call, url, deadline)
        self._idle.append(call)
        status = call.status()
        # Once the status has come, it may be all that the adapter needs.
        if status is None:
            return call.outcome(*result, self._bad_certificate)
        has_headers = status >= 300 or status == 202
        return Response(status, call.headers() if has_headers else {}, b"".join(call.body))

    def close(self) -> None:
        self._transfers.close()
        while self._idle:
            self._idle.pop().curl.close()

    async def _perform_by_route(self, call: "_Call", url: URL, deadline: float) -> Result:
        proxy = proxy_for(str(url.raw_host))
        if not (proxy and self._guard):
            call.route(proxy, None, deadline)
            return await self._perform(call, proxy or str(url), deadline)
        found = await _addresses_of(url, deadline)
        if not isinstance(found, list):
            return found
        ends = tunnel_ends(self._guard, found)
        call.permitted.add(bool(ends))
        result: Result = pycurl.E_COULDNT_CONNECT, ""
        for end in ends:
            call.route(proxy, end, deadline)
            result = await self._perform(call, proxy, deadline)
            if call.tunnel_status() < 500:  # from 500 on, the proxy could not reach that address
                break
        return result

    async def _perform(self, call: "_Call", first_hop: str, deadline: float) -> Result:
        result = await self._transfers.perform(call.curl)
        if not call.needs_lookup:
            return result
        url = URL(first_hop, encoded=True)
        host = str(url.raw_host)
        if literal_address(host) is None:
            found = await _addresses_of(url, deadline)
            if not isinstance(found, list):
                return found
            addresses = ",".join(map(_bracketed, found))
            # With the plus, libcurl keeps them for a minute, as it would its own.
            call.curl.setopt(pycurl.RESOLVE, [f"+{host}:{url.port}:{addresses}"])
        call.end_by(deadline)
        result = await self._transfers.perform(call.curl)
        call.curl.unsetopt(pycurl.RESOLVE)
        return result

    def _new_call(self) -> "_Call":
        self._calls_made += 1
        self._transfers.multi.setopt(pycurl.M_MAXCONNECTS, self._calls_made + _SPARE_CONNECTIONS)
        return _Call(self._guard, self._transfers)


async def _addresses_of(url: URL, deadline: float) -> list[str] | Result:
    """A Result says why there are none."""
    if address := literal_address(str(url.raw_host)):
        return [str(address)]
    try:
        async with asyncio.timeout(deadline - monotonic()):
            return [str(at[0]) for *_, at in await look_up(str(url.raw_host), url.port or 0)]
    except TimeoutError:
        return pycurl.E_OPERATION_TIMEDOUT, ""
    except OSError:
        return pycurl.E_COULDNT_RESOLVE_HOST, ""


def _bracketed(address: str) -> str:
    return f"[{address}]" if ":" in address else address


def tunnel_refusal(status: int) -> Outcome:
    verdict = Verdict.CONFIGURATION if status == 407 else Verdict.NETWORK
    return Outcome(verdict, f"the proxy answered {status} when asked for a tunnel")


class _Call:
    """One libcurl handle, used for one request after another."""

    def __init__(self, guard: Guard | None, transfers: Transfers) -> None:
        self._guard = guard
        self._transfers = transfers
        self._was_sent = self.needs_lookup = self._is_proxied = False
        self._is_connected = False  # until it is, any reply is a proxy's
        self.permitted: set[bool] = set()  # what the guard said of the addresses tried
        self._head: list[bytes] = []
        self.body: list[bytes] = []
        self.curl = pycurl.Curl()
        trusted = ssl.get_default_verify_paths()
        is_usual_file = trusted.cafile and not os.environ.keys() & {"SSL_CERT_FILE", "SSL_CERT_DIR"}
        options = {
            pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
            pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
            pycurl.PROXY: "",  # or the environment's would be used, and be what the guard sees
            pycurl.NOPROXY: "",  # or the environment's could send a call round ours
            # A tunnel for plain HTTP too, so that no reply of a proxy passes for the service's.
            pycurl.HTTPPROXYTUNNEL: True,
            pycurl.PATH_AS_IS: True,
            pycurl.USERAGENT: "Tidings",
            pycurl.ACCEPT_ENCODING: "identity",
            pycurl.HTTP_CONTENT_DECODING: False,
            pycurl.NOSIGNAL: True,
            pycurl.MAXAGE_CONN: _IDLE_SECONDS,
            pycurl.MAXFILESIZE: REPLY_LIMIT,
            pycurl.CAINFO: trusted.cafile,
            # The usual file holds all that the usual folder does. Given both, libcurl reads the
            # file again for every connection.
            pycurl.CAPATH: None if is_usual_file else trusted.capath,
            pycurl.HEADERFUNCTION: self._head.append,
            pycurl.WRITEFUNCTION: self.body.append,
            pycurl.PREREQFUNCTION: self._send_only_once,
            pycurl.RESOLVER_START_FUNCTION: self._stop_for_lookup,
            pycurl.OPENSOCKETFUNCTION: self._open_socket,
        }
        for option, value in options.items():
            self.curl.setopt(option, value)

    def prepare(self, url: str, lines: list[str], body: bytes | None, seconds: float) -> None:
        self._was_sent = self.needs_lookup = self._is_proxied = False
        self._is_connected = False
        self.permitted.clear()
        self._head.clear()
        self.body.clear()
        set_option = self.curl.setopt
        set_option(pycurl.URL, url)
        set_option(pycurl.HTTPHEADER, [*map(str.encode, lines), b"Expect:"])
        set_option(pycurl.TIMEOUT_MS, math.ceil(seconds * 1000))
        if body is None:
            set_option(pycurl.HTTPGET, True)
        else:
            set_option(pycurl.POSTFIELDS, body)

    def route(self, proxy: str | None, tunnel_end: str | None, deadline: float) -> None:
        """Without `tunnel_end`, the proxy is given the URL's own host."""
        self._is_proxied, self.needs_lookup = bool(proxy), False
        self.curl.setopt(pycurl.PROXY, proxy or "")
        if tunnel_end:
            self.curl.setopt(pycurl.CONNECT_TO, [f"::{_bracketed(tunnel_end)}:"])
        else:
            self.curl.unsetopt(pycurl.CONNECT_TO)
        self.end_by(deadline)

    def end_by(self, deadline: float) -> None:
        self.curl.setopt(pycurl.TIMEOUT_MS, max(1, math.ceil((deadline - monotonic()) * 1000)))

    def tunnel_status(self) -> int:
        """The proxy's answer, or 0 if it was not asked."""
        return int(self.curl.getinfo(pycurl.HTTP_CONNECTCODE)) if self._is_proxied else 0

    def status(self) -> int | None:
        """Drops interim replies, such as 103. libcurl's own is 200 for a line it cannot read."""
        head = self._head
        while self._is_connected and head and (line := _STATUS_LINE.match(head[0])):
            if (status := int(line[1])) >= 200:
                return status
            end = next((at for at, field in enumerate(head) if field.isspace()), len(head))
            del head[: end + 1]
        return None

    def headers(self) -> dict[str, str]:
        """By lower-case name. Only after `status`."""
        fields = message_from_bytes(b"".join(self._head[1:])).items()
        return {name.lower(): str(value) for name, value in fields}

    def outcome(self, code: int, text: str, bad_certificate: Verdict) -> Outcome:
        if self._was_sent:
            if code == pycurl.E_OPERATION_TIMEDOUT:
                return Outcome(Verdict.TIMEOUT, "no reply in time", unknown=True)
            if code in _NOT_HTTP:
                return Outcome(Verdict.NETWORK, "the reply was not HTTP", unknown=True)
            return Outcome(
                Verdict.NETWORK, "the connection was lost before the reply", unknown=True
            )
        if self.permitted == {False}:
            return Outcome(Verdict.BLOCKED, BLOCKED)
        if (status := self.tunnel_status()) >= 300:
            return tunnel_refusal(status)
        outcome = self._failure_to_connect(code, text, bad_certificate)
        if self._is_proxied:
            outcome.detail = f"through the proxy: {outcome.detail}"
        return outcome

    def _failure_to_connect(self, code: int, text: str, bad_certificate: Verdict) -> Outcome:
        match code:
            case pycurl.E_OPERATION_TIMEDOUT:
                return Outcome(Verdict.TIMEOUT, "no connection in time")
            case pycurl.E_PEER_FAILED_VERIFICATION:
                return Outcome(bad_certificate, f"the certificate was refused: {text}")
            case pycurl.E_SSL_CONNECT_ERROR:
                return Outcome(Verdict.NETWORK, "the TLS handshake failed")
            case pycurl.E_COULDNT_RESOLVE_HOST:
                return Outcome(Verdict.NETWORK, "the host name did not resolve")
            case pycurl.E_COULDNT_CONNECT if errno := self.curl.getinfo(pycurl.OS_ERRNO):
                return Outcome(Verdict.NETWORK, f"could not connect: {os.strerror(errno)}")
        return Outcome(Verdict.NETWORK, f"could not connect: {pycurl.easy_strerror(code)}")

    def _send_only_once(self, *_: object) -> int:
        """When a kept connection dies without a reply, libcurl sends again, even a POST."""
        self._is_connected = True
        self._head.clear()
        is_repeat, self._was_sent = self._was_sent, True
        return pycurl.PREREQFUNC_ABORT if is_repeat else pycurl.PREREQFUNC_OK

    def _stop_for_lookup(self, *_: object) -> int:
        """libcurl does not know the host's addresses. 1 ends the call, so that we can find them."""
        has_looked, self.needs_lookup = self.needs_lookup, True
        return 0 if has_looked else 1

    def _open_socket(self, _purpose: int, target: Any) -> socket.socket | int:
        """For one resolved address. Judging it here leaves DNS no second answer."""
        self._is_connected = False
        guard = None if self._is_proxied else self._guard  # it has judged the tunnel's end
        is_permitted = not guard or guard.permits(ip_address(target.addr[0]))
        self.permitted.add(is_permitted)
        if not is_permitted:
            return pycurl.SOCKET_BAD
        try:
            opened = socket.socket(target.family, target.socktype, target.protocol)
        except OSError:  # such as IPv6 on a host without it; pycurl would print a traceback
            return pycurl.SOCKET_BAD
        self._transfers.expect_new_socket()
        asyncio.get_running_loop().call_soon(opened.close)  # pycurl takes a copy
        return opened
