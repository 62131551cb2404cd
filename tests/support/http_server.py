"""A strict HTTP server on loopback that records requests and can misbehave on demand."""

import json
import socket
import struct
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Request:
    method: str
    target: str  # path and query, as sent
    headers: Message  # names in any case
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return _fields(self.target.partition("?")[2])

    def json(self):
        assert self.headers.get_content_type() == "application/json"
        return json.loads(self.body)

    def form(self):
        assert self.headers.get_content_type() == "application/x-www-form-urlencoded"
        return _fields(self.body.decode("ascii"))


@dataclass
class Response:
    status: int = 200
    body: object = b""  # bytes, text, or anything else as JSON
    headers: dict = field(default_factory=dict)


class Raw(bytes):
    """Sent as it is, and then the connection is closed."""


class Fault(Enum):
    HANG = auto()  # never answers
    RESET = auto()
    GARBAGE = auto()  # answers, but not in HTTP
    ENDLESS = auto()  # 200 with a body that never ends
    STALL = auto()  # 200 with a body that stops half way


class LocalServer:
    """Answers with what `script` queued, then with `handler(request)`, by default an empty 200.

    A reply is a Response, Raw, a Fault, or a function from the request to one. Whatever a handler
    raises, such as a failed assertion, is raised again when the `with` block ends.
    """

    def __init__(self, handler=None, tls=None):
        self.handler = handler or Response()
        self.requests = []
        self.connections = 0
        self._script = deque()
        self._errors = []
        self._sockets = []
        self._arrived = threading.Condition()
        self._closing = threading.Event()
        self._tls = tls
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def script(self, *replies):
        self._script.extend(replies)

    def wait_for(self, count, timeout=20):
        """The requests so far, once there are at least `count`."""
        with self._arrived:
            arrived = self._arrived.wait_for(lambda: len(self.requests) >= count, timeout)
            assert arrived, f"{len(self.requests)} of {count} requests arrived"
            return list(self.requests)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in self._sockets:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._errors:
            raise self._errors[0]

    def _reply_to(self, request):
        with self._arrived:
            self.requests.append(request)
            reply = self._script.popleft() if self._script else self.handler
            self._arrived.notify_all()
        try:
            assert request.headers["Host"] and request.headers["User-Agent"]
            assert "Transfer-Encoding" not in request.headers
            return reply(request) if callable(reply) else reply
        except Exception as error:
            self._errors.append(error)
            return Response(500, repr(error))


def unused_port():
    """A bound loopback socket that refuses connections for as long as it is open."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def server_bind(self):
        self.socket.bind(self.server_address)  # without the base class's reverse DNS look-up
        self.server_port = self.socket.getsockname()[1]

    def finish_request(self, connection, client):
        owner = self.owner
        with suppress(OSError):  # the client went away, or refused the certificate
            if owner._tls:
                connection = owner._tls.wrap_socket(connection, server_side=True)
            with owner._arrived:
                owner.connections += 1
                owner._sockets.append(connection)
            with connection:
                super().finish_request(connection, client)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionResetError
        reply = self.server.owner._reply_to(Request(self.command, self.path, self.headers, body))
        if isinstance(reply, Fault):
            self._misbehave(reply)
        elif isinstance(reply, Raw):
            self.close_connection = True
            self.wfile.write(reply)
        else:
            self._respond(reply)

    do_GET = do_PUT = do_DELETE = do_POST

    def _respond(self, response):
        body, headers = response.body, dict(response.headers)
        if isinstance(body, str):
            body = body.encode()
        elif not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers.setdefault("Content-Type", "application/json")
        self.send_response(response.status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def _misbehave(self, fault):
        self.close_connection = True
        closing = self.server.owner._closing
        match fault:
            case Fault.HANG:
                closing.wait()
            case Fault.RESET:
                linger = struct.pack("ii", 1, 0)
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            case Fault.GARBAGE:
                self.wfile.write(b"\x00\xff not HTTP " + self.path.encode() + b"\r\n\r\n")
            case Fault.ENDLESS:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                while not closing.is_set():
                    self.wfile.write(b"x" * 16384)
            case Fault.STALL:
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{")
                closing.wait()

    def log_message(self, *_):
        pass


def _fields(text):
    pairs = parse_qsl(text, keep_blank_values=True, strict_parsing=bool(text), errors="strict")
    assert len(dict(pairs)) == len(pairs), "a field is repeated"
    return dict(pairs)
