"""The pages behind the links that a binding sends. Only a POST changes anything."""

from flask import Blueprint, Response, g, request

from tidings.translations import words
from tidings.web import call, pages, public
from tidings.web.language import language

blueprint = Blueprint("contact_pages", __name__, url_prefix="/contact")
_by_token = public("The one-time token in the path is the credential.")


@blueprint.route("/verify/<token>", methods=["GET", "POST"])
@_by_token
def verify(token: str) -> Response:
    binding = _find("email_binding", token)
    if binding is None:
        return _ended("expired", {})
    if request.method == "POST":
        g.actor = "recipient"
        return _ended(call("confirm_email", {"token": token}), binding)
    lang = language(binding["locale"])
    text = _wording(lang, "verify", binding)
    return pages.notice(
        lang, text["heading"], text["line"], app=binding["app"], button=text["button"]
    )


@blueprint.route("/change/<token>", methods=["GET", "POST"])
@_by_token
def change(token: str) -> Response:
    pending = _find("contact_change", token)
    if pending is None:
        return _ended("expired", {})
    if request.method == "POST" and request.form.get("answer") in ("confirm", "object"):
        g.actor = "recipient"
        answer = {"token": token, "accept": request.form["answer"] == "confirm"}
        return _ended(call("answer_contact_change", answer), pending)
    lang = language(pending["locale"])
    text = _wording(lang, "change", pending)
    return pages.page("pages/contact_change.html", lang, app=pending["app"], t=text)


def _find(function: str, token: str) -> dict[str, str] | None:
    return next(iter(call(function, {"token": token})), None) if token.isalnum() else None


def _wording(lang: str, page: str, about: dict[str, str]) -> dict[str, str]:
    return {key: text.format(**about) for key, text in words(lang)["contact"][page].items()}


def _ended(outcome: str, about: dict[str, str]) -> Response:
    lang = language(about.get("locale"))
    text = _wording(lang, outcome, about)
    gone = outcome == "expired"
    return pages.notice(
        lang,
        text["heading"],
        text["line"],
        app=about.get("app"),
        done=not gone,
        status=410 if gone else 200,
    )


BLUEPRINTS = [blueprint]
