"""Who is asking, whether they may, and whether they really sent this form."""

import hmac
from dataclasses import dataclass
from datetime import datetime

from flask import g, redirect, request, url_for
from werkzeug import Response

from tidings.web import Guard, Problem
from tidings.web.console.site import inside_console, sql
from tidings.web.reading import View, takes_up_to

SESSION = "tidings_session"
# A template's three parts have 256 KB each, and a form can spell a byte with three.
_LARGEST_FORM = 4 * 1024 * 1024


@dataclass(frozen=True)
class SessionGuard(Guard):
    right: str = "view"

    def __call__(self, view: View) -> View:
        return super().__call__(takes_up_to(view, _LARGEST_FORM))


def right(name: str) -> SessionGuard:
    """Asks for a session whose operator has this right. Sets `g.operator`."""

    def check() -> Response | None:
        secret = request.cookies.get(SESSION, "")
        g.operator = secret.isalnum() and sql("check_session", session=secret, needs="view")
        if not g.operator:
            wanted = request.script_root + request.full_path.rstrip("?")
            back = request.form.get("back") if request.method == "POST" else wanted
            return redirect(url_for("console.sign_in", back=inside_console(back)), 303)
        g.actor, g.now = g.operator["actor"], datetime.fromisoformat(g.operator["at"])
        g.csrf = form_token(secret)
        if request.method == "POST":
            require_own_form(secret)
        if name != "view":
            sql("check_session", session=secret, needs=name)
        return None

    return SessionGuard(
        f"Needs a console session with the right `{name}`.", check, limits="nobody", right=name
    )


def form_token(cookie: str) -> str:
    return hmac.new(cookie.encode(), b"form", "sha256").hexdigest()


def require_own_form(cookie: str | None) -> None:
    # A sibling domain can plant a cookie, and so know its token, but cannot forge this header.
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    given = request.form.get("csrf", "").encode()
    if is_foreign or not cookie or not hmac.compare_digest(given, form_token(cookie).encode()):
        detail = "this form is out of date, or came from another site"
        raise Problem(403, "forbidden", detail, hint="Reload the page and try again.")
