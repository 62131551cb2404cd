"""A template rendered for a preview's frame, where an error belongs too."""

from collections.abc import Callable, Mapping
from typing import Any

from werkzeug import Response

from tidings.admin import preview
from tidings.web import Problem
from tidings.web.console.failures import in_words
from tidings.web.console.site import message_frame, sql


def preview_frame(arguments: Callable[[], Mapping[str, Any]]) -> Response:
    """`arguments` gives those of `preview_template`, or raises."""
    try:
        return message_frame(preview.render(sql("preview_template", **arguments())))
    except Exception as error:
        return message_frame({"error": in_words(Problem.of(error))})
