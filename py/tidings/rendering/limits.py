"""What one part of a template may cost. Work is counted, not timed, so every try ends the same."""

from contextvars import ContextVar

from tidings.errors import UserError

MAX_BYTES = 256 * 1024
MAX_TOKENS = 10_000
MAX_STEPS = 500_000
MAX_MARKDOWN_STEPS = 100_000
MAX_CALL_DEPTH = 20
MAX_NESTING = 50
MAX_DIGITS = 100
MAX_WIDTH = 1_000
CHARACTERS_PER_STEP = 8


class TemplateError(UserError):
    """A template cannot be compiled or rendered. The message names the part, line and cause."""

    def __init__(self, cause: str, part: str | None = None, line: int | None = None) -> None:
        place = f"{part}, line {line}" if line else part
        super().__init__(f"{place}: {cause}" if part else cause)
        self.cause = cause
        self.part = part
        self.line = line


class Budget:
    __slots__ = ("depth", "steps")

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.depth = 0

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise TemplateError("the template passes its work limit")


current_budget: ContextVar[Budget] = ContextVar("current_budget")


def spend(steps: int) -> None:
    current_budget.get().spend(steps)


def reserve(characters: int) -> None:
    """Pay for a text before building it."""
    if characters > MAX_BYTES:
        raise too_long()
    spend(max(characters, 0) // CHARACTERS_PER_STEP)


def too_long() -> TemplateError:
    return TemplateError(f"the text passes the limit of {MAX_BYTES // 1024} KB")


def within_limit(text: str) -> str:
    if len(text) > MAX_BYTES // 4 and len(text.encode()) > MAX_BYTES:
        raise too_long()
    return text


def bounded_width(width: int) -> int:
    if abs(width) > MAX_WIDTH:
        raise TemplateError(f"a width, count or precision passes the limit of {MAX_WIDTH}")
    return width
