"""What an operator sees when something is refused."""

from collections.abc import Callable

from flask import g, request
from werkzeug import Response

from tidings.web import Problem
from tidings.web.console.site import done, page


def on_refusal(show_again: Callable[[], Response]) -> None:
    """Names the page to show with the refusal, so that nothing typed into its form is lost."""
    g.show_again = show_again


def in_words(problem: Problem) -> str:
    detail = problem.detail.rstrip(".")
    if detail.partition(" ")[0].isalpha():  # and so not a name, such as daily_limit
        detail = detail[0].upper() + detail[1:]
    return f"{detail}. {problem.members.get('hint') or ''}".strip()


def answer(error: Exception) -> Response:
    problem = Problem.of(error)
    if problem.status < 500 and "show_again" in g:
        g.notice = {"text": in_words(problem), "tone": "bad"}
        try:
            response: Response = g.pop("show_again")()
        except Exception as second:
            del g.notice
            return answer(second)
    elif problem.status in (404, 409, 422) and request.method == "POST":
        return done(in_words(problem), tone="bad")
    else:
        response = page("failure", status=problem.status, text=in_words(problem))
    response.status_code = problem.status
    return response
