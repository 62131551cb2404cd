"""Parses a skeleton as Markdown, within a work limit, and writes it as HTML for email."""

from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from tidings.rendering import markup
from tidings.rendering.limits import (
    CHARACTERS_PER_STEP,
    MAX_MARKDOWN_STEPS,
    Budget,
    TemplateError,
)
from tidings.rendering.skeleton import Form

_MAX_BLOCK_DEPTH = 30
_COPIED_PER_STEP = 16_384
_CELL = "padding:6px 10px;border-bottom:1px solid #d9dde3"
# Many mail programs ignore style sheets.
_STYLES = {
    "blockquote": "margin:1em 0;padding-left:1em;border-left:3px solid #d9dde3",
    "img": "max-width:100%",
    "table": "border-collapse:collapse;width:100%;text-align:left",
    "td": _CELL,
    "th": _CELL,
}


class _Parser(MarkdownIt):
    """Leaves addresses alone: they are encoded once their holes are filled."""

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


class _PaidTokens(list[Token]):
    """A table pads its short rows, so a little text can make very many tokens."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def append(self, token: Token) -> None:
        self._budget.spend(1)
        if token.level > _MAX_BLOCK_DEPTH:
            raise TemplateError("lists and quotations are nested too deeply")
        super().append(token)


def _pay_for_blocks(state: StateCore) -> None:
    state.env["budget"].spend(state.src.count("\n"))
    state.tokens = _PaidTokens(state.env["budget"])


def _pay_for_attempt(state: Any, *_: object) -> bool:
    # Several of the parser's rules copy the rest of the source.
    state.env["budget"].spend(1 + len(state.src) // _COPIED_PER_STEP)
    return False


def _pay_for_line(state: Any, *_: object) -> bool:
    state.env["budget"].spend(1)
    return False


_PARSER = _Parser(
    "commonmark", {"html": False, "breaks": True, "xhtmlOut": False, "maxNesting": 40}
)
# Templates indent for their own structure, which must not turn text into code.
_PARSER.enable(["table", "strikethrough"]).disable("code")
_PARSER.core.ruler.before("block", "pay", _pay_for_blocks)
_PARSER.block.ruler.before(
    "table", "pay", _pay_for_line, {"alt": ["paragraph", "reference", "blockquote", "list"]}
)
_PARSER.inline.ruler.before("text", "pay", _pay_for_attempt)


def parse(skeleton: str) -> list[Token]:
    budget = Budget(MAX_MARKDOWN_STEPS)
    tokens = _PARSER.parse(skeleton, {"budget": budget})
    for block in tokens:
        for token in block.children or ():  # one long reference can be used many times
            budget.spend(sum(len(str(v)) for v in token.attrs.values()) // CHARACTERS_PER_STEP)
    return tokens


def html_form(skeleton: str) -> Form:
    tokens = parse(skeleton)
    for block in tokens:
        for token in (block, *(block.children or ())):
            if token.nesting >= 0 and (style := _STYLES.get(token.tag)):
                token.attrs["style"] = f"{style};{token.attrs.get('style', '')}".rstrip(";")
    html = _PARSER.renderer.render(tokens, _PARSER.options, {})
    return markup.html_form(html, markup.escape_lines)
