"""The preference centre. Its forms work alone; its script only saves them without a reload."""

from collections.abc import Callable
from typing import Any

import psycopg
from flask import Blueprint, Response, g, request

from tidings import settings
from tidings.errors import UserError
from tidings.signing import links
from tidings.translations import LANGUAGES, words
from tidings.web import Guard, Problem, call, pages, transaction
from tidings.web.language import language
from tidings.web.pages.failures import error_page, failure_page
from tidings.web.pages.titles import in_language, title_of
from tidings.web.pages.zones import zones_by_region

blueprint = Blueprint("centre", __name__)
blueprint.register_error_handler(Exception, error_page)
BLUEPRINTS = [blueprint]


def _verify() -> Response | None:
    claims = links.claims_of("preferences", (request.view_args or {})["token"])
    if claims is None:
        return failure_page("unknown_link", 404)
    app, holder, expires_at, g.linked_scope = claims
    recipient = call("open_preference_link", {"holder": holder, "expires_at": expires_at})
    if recipient is None:
        return failure_page("expired_link", 410)
    g.who = {"app": app, "recipient": recipient}
    g.actor = f"recipient:{recipient}"
    return None


def _fields(*names: str) -> dict[str, Any]:
    return {name: request.form[name] for name in names}


def _quiet_hours() -> dict[str, Any]:
    return _fields("starts", "ends") if "on" in request.form else {"starts": None, "ends": None}


# Each form's name, with its SQL function and that function's arguments.
_FORMS: dict[str, tuple[str, Callable[[], dict[str, Any]]]] = {
    "cell": (
        "choose",
        lambda: (
            _fields("category", "channel", "frequency")
            | {"scope": request.form.get("scope"), "source": "preference_center"}
        ),
    ),
    "scope": ("clear_scope", lambda: _fields("scope")),
    "time_zone": ("set_recipient", lambda: _fields("time_zone")),
    "quiet_hours": ("set_quiet_hours", _quiet_hours),
    "critical": ("record_critical_consent", dict),
    "voice": ("set_voice_consent", lambda: {"given": "on" in request.form}),
    "feed": ("feed_token", dict),
    "new_feed": ("reset_feed_token", dict),
}


def _save() -> tuple[str, int]:
    """Returns the name of the message to show, and the status."""
    form = request.form["form"]
    if form not in _FORMS:
        return "refused", 422
    function, read = _FORMS[form]
    arguments = g.who | read()
    try:
        with transaction():
            g.feed_token = call(function, arguments)  # the others return nothing
            if "saw_critical" in request.form:
                call("record_critical_consent", g.who)
    except (psycopg.Error, UserError) as error:
        status = Problem.of(error).status
        known = {("cell", 409): "must_stay_on", ("quiet_hours", 422): "bad_hours"}
        return known.get((form, status), "refused"), status
    return "saved", 200


def _feed_url() -> str | None:
    """Shown only when asked for, because asking issues the token and a GET changes nothing."""
    token = g.get("feed_token")
    return f"{settings.public_url() or call('public_url')}/feeds/{token}.xml" if token else None


@blueprint.route("/preferences/<token>", methods=["GET", "POST"])
@Guard("Needs a signed link that has not expired.", _verify)
def centre(token: str) -> Response:
    outcome, status = _save() if request.method == "POST" else (None, 200)
    scope = request.args.get("scope")
    shown = call("preference_centre", g.who | {"scope": scope})
    scopes = sorted({*shown["scopes"], g.linked_scope} - {None})
    if scope is not None and scope not in scopes:
        scope, shown = None, call("preference_centre", g.who)
    lang = language(shown["locale"])
    for row in shown["categories"]:
        row["title"] = title_of(row["name"], row["title"], lang)
        row["description"] = in_language(row["description"], lang)
    return pages.page(
        "pages/centre.html",
        lang,
        status,
        t=words(lang)["centre"],
        languages={code: words(code)["language"] for code in LANGUAGES},
        zones=zones_by_region(lang),
        app=g.who["app"],
        scope=scope,
        outcome=outcome,
        feed_url=_feed_url(),
        **shown | {"scopes": scopes},
    )
