"""What the client raises."""


class TidingsError(Exception):
    """The base of the client's exceptions."""


class Refused(TidingsError):
    """The request is wrong, and would be refused again. Branch on `code`, which is stable."""

    def __init__(self, code: str, detail: str, hint: str | None = None) -> None:
        super().__init__(code, detail, hint)
        self.code, self.detail, self.hint = code, detail, hint

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})" + (f". {self.hint}" if self.hint else "")


class Unavailable(TidingsError):
    """The hub did not answer, or could not do it just now.

    An event may have been stored all the same. Send it again with `idempotency_key`.
    """

    idempotency_key: str | None = None


class Failed(Unavailable):
    """The hub is there, but failed at this request. What the request holds may be the cause."""


class InvalidCallback(TidingsError):
    """The request is not a recent callback signed with this secret."""
