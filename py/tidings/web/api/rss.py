"""A `tidings.feed` as an RSS 2.0 document."""

import html
import re
from collections.abc import Mapping
from datetime import datetime
from email.utils import format_datetime
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def document(feed: Mapping[str, Any], site: str) -> bytes:
    root = Element("rss", version="2.0")
    channel = SubElement(root, "channel")
    _add(channel, "title", feed["title"])
    _add(channel, "link", site)
    _add(channel, "description", feed["description"])
    for entry in feed["items"]:
        item = SubElement(channel, "item")
        _add(item, "title", entry["subject"])
        if entry["link"]:
            _add(item, "link", entry["link"])
        # Readers take a description for HTML, so the text is escaped for that and then for XML.
        _add(item, "description", html.escape(entry["body"], quote=False).replace("\n", "<br>\n"))
        _add(item, "category", entry["category"])
        _add(item, "guid", entry["guid"], isPermaLink="false")
        _add(item, "pubDate", format_datetime(datetime.fromisoformat(entry["sent_at"]), True))
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _add(parent: Element, tag: str, text: str, **attributes: str) -> None:
    SubElement(parent, tag, attributes).text = _NOT_XML.sub("", text)
