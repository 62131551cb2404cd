"""Alerts that are climbing, and those that have ended."""

from typing import Any

from werkzeug import Response

from tidings.web.console.filters import words
from tidings.web.console.sessions import right
from tidings.web.console.site import app_names, console, done, meanings, page, sql

_MOST_OPEN = 200
_MOST_ENDED = 20


@console.get("/escalations")
@right("view")
def escalations() -> Response:
    apps = app_names()

    def newest(**filters: Any) -> list[Any]:
        rows = [row for app in apps for row in sql("escalations", app=app, **filters)]
        return sorted(rows, key=lambda row: -row["event_id"])

    unreachable = [row for app in apps for row in sql("unreachable", app=app)]
    return page(
        "escalations",
        climbing=newest(status="open", max=_MOST_OPEN),
        ended=[row for row in newest() if row["status"] != "open"][:_MOST_ENDED],
        unreachable=unreachable[:_MOST_ENDED],
        meanings=meanings(),
    )


@console.post("/apps/<app>/events/<int:id>/acknowledge")
@right("manage")
def acknowledge(app: str, id: int) -> Response:
    [chain] = sql("acknowledge", app=app, event_id=id)
    return done(f"Event {id}: {words(chain['status']).lower()}. No further step will be sent.")
