"""Finds where each hole stands in HTML, and escapes its value for that place."""

import re
from collections.abc import Callable, Iterator, Sequence
from html import escape, unescape

from tidings.rendering import links
from tidings.rendering.limits import TemplateError
from tidings.rendering.skeleton import HOLE, HOLE_START, Form, Slot

Escape = Callable[[str], str]

# Where a layout printed `content`. The content itself is passed after the layout's own values.
CONTENT = "\ufdd2"

_TAG = re.compile(
    rf"""<(/?[A-Za-z{HOLE_START}][^\s/>]*+)((?:=\s*+"[^"]*+"?|=\s*+'[^']*+'?|[^>])*+)>?""", re.ASCII
)
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+(?:"([^"]*)"?|'([^']*)'?|(\S*)))?""", re.ASCII)
_URL_ATTRIBUTES = frozenset(
    ("href", "src", "action", "formaction", "background", "poster", "cite", "data", "xlink:href")
)
_CLOSING = {name: re.compile(f"</{name}", re.IGNORECASE) for name in ("script", "style")}
_CSS_VALUE = re.compile(r"[\w #%.,-]*|(?:rgb|hsl)a?\([\d %.,]*\)")


def escape_lines(text: str) -> str:
    return escape(text).replace("\n", "<br>")


def _css(text: str) -> str:
    return text if _CSS_VALUE.fullmatch(text) else ""


class MisplacedValue(TemplateError):
    def __init__(self, where: str, skeleton: str) -> None:
        super().__init__(f"a value cannot be printed {where}, where it would not stay text")
        first = HOLE.search(skeleton)
        self.hole = int(first[1]) if first else None


def _escaped(skeleton: str, how: Escape) -> list[str | Slot]:
    return Form.of(skeleton, lambda number: lambda values: how(values[number])).pieces


def _text(skeleton: str, how: Escape) -> Iterator[str | Slot]:
    first, *rest = skeleton.split(CONTENT)
    yield from _escaped(first, how)
    for text in rest:
        yield lambda values: values[-1]
        yield from _escaped(text, how)


def _url_attribute(name: str, skeleton: str) -> Slot:
    # Only whole references: a browser leaves the "&copy" of "?a=1&copy=2" alone.
    address = links.address(re.sub(r"&#?\w+;", lambda match: unescape(match[0]), skeleton))

    def fill(values: Sequence[str]) -> str:
        url = address(values)
        return f'{name}="{escape(url)}"' if url else ""

    return fill


def _attributes(skeleton: str) -> Iterator[str | Slot]:
    done = 0
    for match in _ATTRIBUTE.finditer(skeleton):
        if HOLE_START not in match[0]:
            continue
        name, value = match[1].lower(), match[2] or match[3] or match[4]
        if HOLE_START in name:
            raise MisplacedValue("as the name of an attribute", name)
        if name.startswith("on") or name == "srcdoc":
            raise MisplacedValue(f"in the {name} attribute", value)
        yield skeleton[done : match.start()]
        done = match.end()
        if name in _URL_ATTRIBUTES:
            yield _url_attribute(name, value)
        else:
            quoted = value.replace('"', "&quot;")
            yield from _escaped(f'{name}="{quoted}"', _css if name == "style" else escape)
    yield skeleton[done:]


def _pieces(skeleton: str, escape_text: Escape) -> Iterator[str | Slot]:
    done = position = 0
    while tag := _TAG.search(skeleton, position):
        position = tag.end()
        if HOLE_START in tag[1]:
            raise MisplacedValue("straight after < (write &lt;)", tag[1])
        if CONTENT in tag[0]:
            raise MisplacedValue("inside a tag", "")
        if HOLE_START in tag[2]:
            yield from _text(skeleton[done : tag.start(2)], escape_text)
            yield from _attributes(tag[2])
            done = tag.end(2)
        if closing := _CLOSING.get(tag[1].lower()):
            end = closing.search(skeleton, position)
            position = end.start() if end else len(skeleton)
            code = skeleton[tag.end() : position]
            if CONTENT in code or (HOLE_START in code and tag[1].lower() == "script"):
                raise MisplacedValue("in a script or a style sheet", code)
            yield from _text(skeleton[done : tag.end()], escape_text)
            yield from _escaped(code, _css)
            done = position
    yield from _text(skeleton[done:], escape_text)


def html_form(skeleton: str, escape_text: Escape = escape) -> Form:
    return Form(list(_pieces(skeleton, escape_text)))
