"""Signing in, by password or by one-time link, and out."""

from secrets import token_hex

from flask import g, redirect, request, url_for
from itsdangerous import BadData
from werkzeug import Response

from tidings.signing import credentials, passwords
from tidings.web import Guard, Problem, public
from tidings.web.console.failures import on_refusal
from tidings.web.console.sessions import SESSION, form_token, require_own_form, right
from tidings.web.console.site import console, done, inside_console, page, set_cookie, sql

_VISIT = "tidings_visit"
_BROWSER = "tidings_browser"
_YEAR = 365 * 86400

_own_form = Guard(
    "Needs the token of a form that this browser was given.",
    lambda: require_own_form(request.cookies.get(_VISIT)),
    limits="everyone",
)


@console.get("/sign-in")
@public("It is a form.")
def sign_in() -> Response:
    return _form()


@console.post("/sign-in")
@_own_form
def check_password() -> Response:
    on_refusal(_form)
    name = request.form.get("operator", "").strip().lower()
    browser = _known_browser(name)
    stored = sql("begin_sign_in", operator=name, browser=browser)
    if not passwords.matches(stored, request.form.get("password", "")):
        raise Problem(401, "unauthenticated", "the name or the password is wrong")
    return _enter(name, sql("finish_sign_in", operator=name, hash=stored, browser=browser))


@console.get("/enter/<secret>")
@public("The link is the credential. Only its button uses it up, so a link scanner does not.")
def open_link(secret: str) -> Response:
    on_refusal(_form)
    return _form(holder=sql("sign_in_link_holder", secret=secret))


@console.post("/enter/<secret>")
@_own_form
def use_link(secret: str) -> Response:
    on_refusal(_form)
    return _enter(**sql("use_sign_in_link", secret=secret))


@console.post("/sign-out")
@right("view")
def sign_out() -> Response:
    sql("end_session", session=request.cookies[SESSION])
    response = done("You are signed out.", url_for(".sign_in"))
    set_cookie(response, SESSION, "", max_age=0)
    return response


def _form(holder: str | None = None) -> Response:
    visit = request.cookies.get(_VISIT) or token_hex()
    g.csrf = form_token(visit)
    response = page("sign_in", holder=holder)
    set_cookie(response, _VISIT, visit)
    return response


def _enter(operator: str, session: str) -> Response:
    response = redirect(inside_console(request.form.get("back")), 303)
    set_cookie(response, SESSION, session)
    mark = credentials.signer(_BROWSER).dumps([operator, token_hex(16)])
    set_cookie(response, _BROWSER, mark, max_age=_YEAR)
    return response


def _known_browser(name: str) -> str | None:
    try:
        operator, browser = credentials.signer(_BROWSER).loads(request.cookies.get(_BROWSER, ""))
    except BadData:
        return None
    return str(browser) if operator == name else None
