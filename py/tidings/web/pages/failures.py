"""What a recipient sees in place of a problem document."""

from flask import Response

from tidings.web.pages import language, notice
from tidings.web.pages.words import words
from tidings.web.problems import Problem


def failure_page(kind: str, status: int) -> Response:
    lang = language()
    return notice(lang, *words(lang)["failures"][kind], status=status)


def error_page(error: Exception) -> Response:
    status = Problem.of(error).status
    return failure_page("unknown_link" if status == 404 else "error", status)
