"""The pages behind the links that a binding sends. Only a POST changes anything."""

from flask import Blueprint, Response, g, request

from tidings.web import call, pages, public
from tidings.web.pages.contact_words import WORDS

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
    lang = pages.language(binding["locale"])
    heading, line, button = (text.format(**binding) for text in WORDS[lang]["verify"])
    return pages.notice(lang, heading, line, app=binding["app"], button=button)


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
    lang = pages.language(pending["locale"])
    words = [text.format(**pending) for text in WORDS[lang]["change"]]
    return pages.page("pages/contact_change.html", lang, app=pending["app"], words=words)


def _find(function: str, token: str) -> dict[str, str] | None:
    return next(iter(call(function, {"token": token})), None) if token.isalnum() else None


def _ended(outcome: str, about: dict[str, str]) -> Response:
    lang = pages.language(about.get("locale"))
    heading, line = (text.format(**about) for text in WORDS[lang][outcome])
    gone = outcome == "expired"
    return pages.notice(
        lang, heading, line, app=about.get("app"), done=not gone, status=410 if gone else 200
    )


BLUEPRINTS = [blueprint]
