"""Put the Flask application together from the API, the console and the pages."""

from collections.abc import Sequence
from typing import Any

from flask import Flask, Response
from flask.json.provider import JSONProvider

from tidings import settings
from tidings.db import exact_json
from tidings.discovery import declared
from tidings.web import database, guards, problems, proxies, rates, reading
from tidings.web.api import routes as api_routes
from tidings.web.console import console
from tidings.web.pages import routes as page_routes


class _ExactJson(JSONProvider):
    def dumps(self, obj: Any, **kwargs: Any) -> str:
        return exact_json.dumps(obj)

    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        return exact_json.parse(s)


def create_app(
    database_url: str | None = None,
    connections: int = 8,
    trusted_proxies: Sequence[proxies.Network] = (),
) -> Flask:
    """The application. It connects on first use, so it starts while the database is away."""
    app = Flask("tidings.web", static_folder=None)
    app.json = _ExactJson(app)
    reading.install(app)
    proxies.install(app, [*proxies.PRIVATE_NETWORKS, *trusted_proxies])
    rates.install(app)
    problems.install(app)
    app.extensions["endpoints"] = declared(api_routes, "ENDPOINTS")
    for endpoint in app.extensions["endpoints"]:
        endpoint.register(app)
    blueprints = [*declared(api_routes, "BLUEPRINTS"), *declared(page_routes, "BLUEPRINTS")]
    for blueprint in [*blueprints, console]:
        app.register_blueprint(blueprint)
    guards.install(app)
    app.after_request(_safe_defaults)
    url = database_url or settings.database_url()
    app.extensions["pool"] = database.create_pool(url, connections)
    return app


def _safe_defaults(response: Response) -> Response:
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers.setdefault("X-Content-Type-Options", "nosniff")
    return response
