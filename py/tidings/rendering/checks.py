"""What is checked when a template or a layout is saved."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jinja2 import nodes

from tidings.rendering import library, markup
from tidings.rendering.limits import TemplateError
from tidings.rendering.part import Part, located, parse
from tidings.rendering.skeleton import hole

MAX_PARTS = 1_000
MAX_DOCUMENT_CHARACTERS = 1024 * 1024

_PARTS = ("subject", "body", "html")
_GIVEN = frozenset(("recipient", "event", "link", "unsubscribe_url", "acknowledge_url"))
_JINJA_NAMES = frozenset(("loop", "caller", "varargs", "kwargs"))


def check(document: Any, required: Sequence[str], declared: Sequence[str]) -> list[str]:
    """Raise TemplateError if the document cannot be used. Otherwise return any warnings."""
    sources = dict(_sources(document, "", ("locales", "channels")))
    if "body" not in sources:
        raise TemplateError("a template needs a body")
    if len(sources) > MAX_PARTS or sum(map(len, sources.values())) > MAX_DOCUMENT_CHARACTERS:
        raise TemplateError(f"a template may hold {MAX_PARTS} parts and a million characters")
    known = {*required, *declared, *_GIVEN}
    used: set[str] = set()
    warnings = []
    for name, source in sources.items():
        tree = _compiled(name, source, is_html=name.rpartition(".")[2] == "html")
        own = _own_names(tree)
        reads = _reads(tree)
        used.update(reads)
        warnings += [
            f"{name}, line {line}: the event type does not declare {variable!r}"
            for variable, line in reads.items()
            if variable not in known and variable not in own
        ]
    if unused := [key for key in required if key not in used]:
        listed = ", ".join(map(repr, unused))
        raise TemplateError(f"the event type requires {listed}, which the template never uses")
    return warnings


def check_layout(layout: str) -> None:
    tree = _compiled("layout", layout, is_html=True)
    if not any(_is_content(node) for out in tree.find_all(nodes.Output) for node in out.nodes):
        raise TemplateError("the layout must print {{ content }}, unfiltered", "layout")


def _sources(variant: Any, path: str, groups: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for key, value in _object(variant, path).items():
        name = f"{path}.{key}" if path else str(key)
        if key not in _PARTS and key not in groups:
            raise TemplateError(f"not one of {', '.join(_PARTS + groups)}", name)
        if value is None:
            continue
        if key in groups:
            for label, inner in _object(value, name).items():
                yield from _sources(inner, f"{name}.{label}", groups[groups.index(key) + 1 :])
        elif isinstance(value, str):
            yield name, value
        else:
            raise TemplateError("must be text; in YAML, quote text that starts with {{", name)


def _object(value: Any, path: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise TemplateError("must be an object", path or "template")
    return value


def _compiled(name: str, source: str, is_html: bool) -> nodes.Template:
    Part(name, source)
    tree = parse(name, source)
    if is_html:
        # Every branch in turn stands in for the output, to find values in unsafe places early.
        printed = (node for output in tree.find_all(nodes.Output) for node in output.nodes)
        try:
            markup.html_form("".join(getattr(node, "data", hole(0)) for node in printed))
        except TemplateError as error:
            raise located(error, name) from None
    return tree


def _is_content(node: nodes.Node | None) -> bool:
    if isinstance(node, nodes.Filter) and node.name in ("safe", "trim"):
        return _is_content(node.node)
    return isinstance(node, nodes.Name) and node.name == "content"


def _own_names(tree: nodes.Template) -> set[str]:
    assigned = {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"}
    macros = {node.name for node in tree.find_all(nodes.Macro)}
    callees = (call.node for call in tree.find_all(nodes.Call))
    called = {node.name for node in callees if isinstance(node, nodes.Name)}
    return assigned | macros | (called & library.FUNCTIONS.keys()) | _JINJA_NAMES


def _key(node: nodes.Node) -> tuple[nodes.Node | None, Any]:
    """What `a.b` or `a["b"]` looks in, and what for."""
    if isinstance(node, nodes.Getattr):
        return node.node, node.attr
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        return node.node, node.arg.value
    return None, None


def _reads(tree: nodes.Template) -> dict[str, int]:
    """The first line on which each name is read, directly or as a key of `event.data`."""
    lines: dict[str, int] = {}
    for node in tree.find_all(nodes.Expr):
        if isinstance(node, nodes.Name) and node.ctx == "load":
            lines.setdefault(node.name, node.lineno)
        holder, key = _key(node)
        root, step = _key(holder) if holder else (None, None)
        is_data = step == "data" and isinstance(root, nodes.Name) and root.name == "event"
        if is_data and isinstance(key, str) and key not in ("get", "items", "keys", "values"):
            lines.setdefault(key, node.lineno)
    return lines
