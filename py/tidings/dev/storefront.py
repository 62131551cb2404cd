"""A page of the sample shop with Alice's bell on it, built as an app would build its own."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

from flask import Blueprint, Flask, render_template_string, request
from werkzeug.serving import make_server

from tidings.db import catalogue
from tidings.dev.ports import LOOPBACK, free_port
from tidings.dev.stack import Stack


@contextmanager
def storefront(stack: Stack, preferred_port: int, beside: Blueprint) -> Iterator[str]:
    """Serves the page, and those of `beside`. Gives their address."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    site = _site(stack)
    site.register_blueprint(beside)
    server = make_server(LOOPBACK, free_port(preferred_port), site, threaded=True)
    origins = [f"http://{host}:{server.port}" for host in (LOOPBACK, "localhost")]
    with stack.connect() as connection:
        connection.execute(
            "SELECT tidings.set_inbox_origins('shop', %s::text[] || ARRAY("
            "SELECT origin FROM tidings_private.inbox_origin WHERE app = 'shop'))",
            [origins],
        )
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield origins[0]
    finally:
        server.shutdown()


def _site(stack: Stack) -> Flask:
    site = Flask(__name__, static_folder=None)
    site.config["TRUSTED_HOSTS"] = [LOOPBACK, "localhost"]
    page = files("tidings.dev").joinpath("storefront.html").read_text(encoding="utf-8")

    def call(function: str, **arguments: Any) -> Any:
        with stack.connect() as connection:
            return catalogue.call(connection, function, {"app": "shop", **arguments})

    @site.get("/")
    def home() -> str:
        return render_template_string(page, hub=stack.api_url)

    @site.get("/inbox-token")
    def token() -> Any:
        """A real app would take the recipient from its session."""
        return call("create_inbox_token", recipient="alice")

    @site.post("/notices")
    def notify() -> Any:
        data = request.get_json()
        return {"id": call("send", type="notice", recipients=["alice"], data=data, link="/")}

    return site
