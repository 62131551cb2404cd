"""The text of a chat message, in which nothing that an event supplies is a mention or a tag."""

import re
from urllib.parse import quote

from tidings.providers.base import Message
from tidings.providers.payloads.content import Content, as_text
from tidings.providers.text import one_line, shorten

_KEY_LENGTH = 200
_ZERO_WIDTH_SPACE = "\u200b"
_MENTION = r"(?<![a-z0-9])@(?! )"  # spares e-mail addresses
_TAG = r"<(?=\s*(?:[!#]|/?(?:at|a|b|i|u|s|font)\b))"
_MARKDOWN_LINK = r"\](?=\()"
_FLAGS = re.ASCII | re.IGNORECASE
_ACTIVE = re.compile(rf"(?P<url>://[!-~]+)|{_MENTION}|{_TAG}|{_MARKDOWN_LINK}", _FLAGS)
_ACTIVE_IN_URL = re.compile(rf"{_MENTION}|<|{_MARKDOWN_LINK}", _FLAGS)


def defuse(text: str) -> str:
    """Breaks mentions, tags and Markdown links invisibly: most chats have no escape for them."""

    def harmless(match: re.Match[str]) -> str:
        if match["url"]:  # an invisible character would end the link
            return _ACTIVE_IN_URL.sub(lambda active: quote(active[0]), match[0])
        return match[0] + _ZERO_WIDTH_SPACE

    return _ACTIVE.sub(harmless, text)


def chat_text(message: Message, content: Content, *, acknowledge_link: bool = True) -> str:
    footer = [
        f"{key}: {shorten(one_line(as_text(value)), _KEY_LENGTH)}"
        for key, value in content.keys.items()
    ]
    if message.link:
        footer.append(message.link)
    if message.acknowledge_url and acknowledge_link:
        footer.append(f"Acknowledge: {message.acknowledge_url}")
    paragraphs = (content.subject, content.body, "\n".join(footer))
    return defuse("\n\n".join(filter(None, paragraphs)))
