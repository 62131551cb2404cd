"""The acknowledge link of an escalating message. A key press on a call is posted to it too."""

from typing import Any

from flask import Blueprint, Response, g, request

from tidings import settings
from tidings.providers.receipts import BadSignatureError
from tidings.providers.shared.twilio_callbacks import signed_fields
from tidings.signing import credentials
from tidings.web import Guard, Problem, call, pages

_MAX_BODY = 64 * 1024
_WORDS = {
    "en": {
        "button": "Acknowledge",
        "ask": "Acknowledging says that you are on it, and stops the escalation.",
        "done": "Acknowledged",
        "by": "Acknowledged by {}.",
        "over": "This escalation has ended. You can still acknowledge it.",
        "unknown": "This link is not valid",
    },
    "es": {
        "button": "Confirmar recepción",
        "ask": "Al confirmar, indicas que te encargas y se detiene el escalado.",
        "done": "Recepción confirmada",
        "by": "Confirmada por {}.",
        "over": "Este escalado ha terminado. Aún puedes confirmar la recepción.",
        "unknown": "Este enlace no es válido",
    },
    "zh": {
        "button": "确认收到",
        "ask": "确认即表示由你处理。升级通知将停止。",
        "done": "已确认",
        "by": "已由 {} 确认。",
        "over": "本次升级通知已结束。你仍可确认收到。",
        "unknown": "此链接无效",
    },
}

blueprint = Blueprint("acknowledge", __name__)
BLUEPRINTS = [blueprint]


def _find_message() -> Response | None:
    token = (request.view_args or {})["token"]
    found = call("acknowledgement", {"token": token}) if token.isalnum() else None
    if not found:
        lang = pages.language()
        return pages.notice(lang, _WORDS[lang]["unknown"], status=404)
    [g.message] = found
    g.actor = "recipient"
    return None


@blueprint.route("/ack/<token>", methods=["GET", "POST"])
@Guard("Needs the token of a message that was sent.", _find_message)
def acknowledge(token: str) -> Response:
    if request.method != "POST":  # mail scanners follow links
        return _page(g.message)
    if g.message["channel"] == "voice":
        return _answer_key_press(token)
    [message] = call("acknowledge_token", {"token": token})
    return _page(message)


def _page(message: dict[str, Any]) -> Response:
    lang = pages.language(message["locale"])
    words, subject, app = _WORDS[lang], message["subject"], message["app"]
    if who := message["acknowledged_by"]:
        return pages.notice(
            lang, words["done"], subject, words["by"].format(who), app=app, done=True
        )
    advice = words["ask" if message["status"] == "open" else "over"]
    return pages.notice(lang, subject, advice, app=app, button=words["button"])


def _answer_key_press(token: str) -> Response:
    request.max_content_length = _MAX_BODY
    [account] = call("calling_account", {"token": token})
    url = f"{settings.public_url() or account['public_url']}/ack/{token}"
    config = {"auth_token": account["auth_token"] and credentials.reveal(account["auth_token"])}
    try:
        fields = signed_fields(config, url, dict(request.headers), request.get_data())
    except BadSignatureError as error:
        raise Problem(403, "forbidden", str(error)) from None
    answer = "Not acknowledged."
    if fields.get("Digits") == "1":
        call("acknowledge_token", {"token": token, "via": "call"})
        answer = "Acknowledged."
    return Response(f"<Response><Say>{answer}</Say></Response>", mimetype="text/xml")
