"""Read a Telegram update."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from tidings.providers.http.replies import dig

# In a group, a command may name the bot that it is for.
_COMMAND = re.compile(r"/(start|stop)(?:@(\w+))?(?:\s+([\w-]{1,64}))?(?:\s|$)", re.ASCII | re.I)
_BUTTON = re.compile(r"ack:([\w-]{1,60})", re.ASCII)


@dataclass(frozen=True)
class Update:
    kind: Literal["start", "stop", "blocked", "acknowledge"]
    reply_to: str  # the chat; for a button, the id of the press
    token: str | None = None
    locale: str | None = None


def read_update(update: dict[str, Any], bot_username: str | None) -> Update | None:
    """None for all that does not concern the hub."""
    if button := _BUTTON.fullmatch(str(dig(update, "callback_query", "data"))):
        press = update["callback_query"]
        return Update("acknowledge", ascii(press.get("id")).strip("'"), button[1], _locale(press))

    membership = update.get("my_chat_member")
    if dig(membership, "new_chat_member", "status") in ("kicked", "left"):
        chat = _chat(membership)
        return Update("blocked", chat) if chat else None

    message = update.get("message") or update.get("channel_post")
    command, chat = _COMMAND.match(str(dig(message, "text"))), _chat(message)
    if not command or not chat:
        return None
    if command[2] and bot_username and command[2].lower() != bot_username.lstrip("@").lower():
        return None
    is_start = command[1].lower() == "start"
    return Update("start" if is_start else "stop", chat, command[3], _locale(message))


def _chat(item: object) -> str | None:
    chat_id = dig(item, "chat", "id")
    return str(chat_id) if type(chat_id) is int and chat_id.bit_length() < 64 else None


def _locale(item: object) -> str:
    return str(dig(item, "from", "language_code"))
