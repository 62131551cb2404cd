"""A server on loopback that speaks HTTP/2 and nothing else."""

import json
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import DataReceived, RequestReceived, StreamEnded

from tests.support.http_server import Fault, Request


class Http2Server(ThreadingTCPServer):
    """`handler(request)` gives a Response, Fault.HANG or Fault.RESET.

    Whatever it raises is raised again when the `with` block ends.
    """

    daemon_threads = True

    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.handler, self.tls = handler, tls
        self.requests, self.errors, self.connections = [], [], 0
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        if tls:
            tls.set_alpn_protocols(["h2"])

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        if self.errors:
            raise self.errors[0]


class _Connection(BaseRequestHandler):
    def handle(self):
        self.server.connections += 1
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        tls = self.server.tls
        try:
            with (
                suppress(OSError),
                tls.wrap_socket(self.request, server_side=True) if tls else self.request as peer,
            ):
                self.converse(peer)
        except Exception as error:
            self.server.errors.append(error)

    def converse(self, peer):
        h2 = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8"))
        h2.initiate_connection()
        streams = {}
        while received := peer.recv(65536):
            for event in h2.receive_data(received):
                if isinstance(event, RequestReceived):
                    fields = dict(event.headers)
                    streams[event.stream_id] = Request(
                        fields[":method"], fields[":path"], fields, b""
                    )
                elif isinstance(event, DataReceived):
                    streams[event.stream_id].body += event.data
                    h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                elif isinstance(event, StreamEnded):
                    self.answer(h2, event.stream_id, streams.pop(event.stream_id))
            peer.sendall(h2.data_to_send())

    def answer(self, h2, stream, request):
        self.server.requests.append(request)
        reply = self.server.handler(request)
        if reply is Fault.RESET:
            raise ConnectionResetError
        if reply is not Fault.HANG:
            body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            h2.send_headers(stream, [(":status", str(reply.status)), *reply.headers.items()])
            h2.send_data(stream, body, end_stream=True)
