"""Keeps the newest mail that `tidings dev` caught, and shows it on a page."""

from collections import deque
from importlib.resources import files
from itertools import count

from flask import Blueprint, Response, make_response, render_template_string, request

from tidings.dev.sinks import Arrival, Mail

_KEPT = 100


class Mailbox:
    def __init__(self) -> None:
        self._mail: deque[tuple[int, Mail]] = deque(maxlen=_KEPT)
        self._numbers = count(1)

    def receive(self, arrival: Arrival) -> None:
        if isinstance(arrival, Mail):
            self._mail.appendleft((next(self._numbers), arrival))

    def pages(self, hub_url: str) -> Blueprint:
        blueprint = Blueprint("mailbox", __name__)
        source = files("tidings.dev").joinpath("mailbox.html").read_text(encoding="utf-8")
        policy = f"default-src 'none'; style-src {hub_url} 'unsafe-inline'; img-src data:"

        @blueprint.get("/mail")
        def mail() -> Response:
            kept = dict(self._mail.copy())
            shown = request.args.get("number", max(kept, default=0), type=int)
            text = render_template_string(source, hub=hub_url, kept=kept, shown=shown)
            return make_response(text, {"Content-Security-Policy": policy})

        return blueprint
