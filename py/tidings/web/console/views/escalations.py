"""Alerts that are climbing, and those that have ended."""

from werkzeug import Response

from tidings.web.console.filters import words
from tidings.web.console.sessions import right
from tidings.web.console.site import console, done, meanings, page, sql

_MOST_OPEN = 200
_MOST_ENDED = 20


@console.get("/escalations")
@right("view")
def escalations() -> Response:
    return page(
        "escalations",
        climbing=sql("search_escalations", is_open=True, max=_MOST_OPEN),
        ended=sql("search_escalations", is_open=False, max=_MOST_ENDED),
        unreachable=sql("search_unreachable", max=_MOST_ENDED),
        meanings=meanings(),
    )


@console.post("/apps/<app>/events/<int:id>/acknowledge")
@right("manage")
def acknowledge(app: str, id: int) -> Response:
    [chain] = sql("acknowledge", app=app, event_id=id)
    return done(f"Event {id}: {words(chain['status']).lower()}. No further step will be sent.")
