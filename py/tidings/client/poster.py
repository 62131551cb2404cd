"""Posts events to the hub, and tells a failure of the hub from one that an event causes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

from tidings.client.backlog import BATCH_EVENTS, Entry
from tidings.client.complaints import Complaints
from tidings.client.errors import Failed, Refused, Unavailable

# These say nothing against the event, so it waits until the token or the URL is put right.
_NOT_THE_EVENTS_FAULT = ("unauthenticated", "forbidden", "redirected")
# For an event that fails while others pass.
LAST_TRIES = 3
# With more failing events than this, the hub is the likelier cause, and a new event waits too.
FEW_SUSPECTS = 3

Post = Callable[[Sequence[bytes]], object]
# A stuck event gets no answer while others pass.
Outcome = Literal["sent", "refused", "stuck"]
Results = Iterator[tuple[Entry, Outcome]]


class Inconclusive(Unavailable):
    """A few events failed, and no later one was there to show whether the hub is the cause."""


class Poster:
    """Raises Unavailable when the hub is away. The events without an outcome must then wait."""

    def __init__(self, post: Post, complaints: Complaints) -> None:
        self._post = post
        self._complaints = complaints

    def send(self, batches: Iterable[list[Entry]]) -> Results:
        """A failure may be the hub's or the event's. Only a later event that passes tells which."""
        suspects: list[Entry] = []
        for batch, error in self._attempts(batches):
            if isinstance(error, Unavailable):
                suspects, failure = suspects + batch, error
                if len(suspects) > BATCH_EVENTS:
                    raise failure
                continue
            outcome = self._final_outcome(error)
            yield from ((entry, outcome) for entry in batch)
            while suspects and not error:
                suspect = suspects.pop(0)
                yield suspect, self._try_last_times(suspect)
        if suspects:
            raise Inconclusive(str(failure)) if len(suspects) <= FEW_SUSPECTS else failure

    def retry(self, stuck: Iterable[Entry]) -> Results:
        """Stops at the first that is still stuck, since each failure may take a whole timeout."""
        for entry in stuck:
            if isinstance(error := self._attempt([entry]), Unavailable):
                yield entry, "stuck"
                return
            yield entry, self._final_outcome(error)

    def _attempts(
        self, batches: Iterable[list[Entry]]
    ) -> Iterator[tuple[list[Entry], Refused | Unavailable | None]]:
        """A batch is all or none, so the events of one that fails are tried singly."""
        for batch in batches:
            error = self._attempt(batch)
            if error and len(batch) > 1:
                yield from self._attempts([entry] for entry in batch)
            else:
                yield batch, error

    def _try_last_times(self, entry: Entry) -> Outcome:
        """Gives up an event that the hub itself fails at, and keeps one that got no answer."""
        for _ in range(LAST_TRIES):
            if not isinstance(error := self._attempt([entry]), Failed):
                break
        if isinstance(error, Unavailable) and not isinstance(error, Failed):
            self._complaints.log("An event that gets no answer was set aside", error)
            return "stuck"
        return self._final_outcome(error)

    def _attempt(self, batch: list[Entry]) -> Refused | Unavailable | None:
        """Returns an error that these events may have caused, and raises any other."""
        error = self._exchange(batch)
        if error is None or isinstance(error, Refused | Failed):
            return error
        # An empty batch tells an outage from a stuck event, and overtakes nothing.
        if isinstance(self._exchange([]), Unavailable):
            raise error
        return self._exchange(batch)  # the outage may just have ended

    def _exchange(self, batch: list[Entry]) -> Refused | Unavailable | None:
        try:
            self._post([entry.event for entry in batch])
        except Unavailable as failure:
            return failure
        except Refused as refusal:
            if refusal.code in _NOT_THE_EVENTS_FAULT:
                raise Unavailable(str(refusal)) from None
            # A wrong URL gives this, and so does a firewall that dislikes a traceback.
            return Failed(str(refusal)) if refusal.code == "unexpected_reply" else refusal
        return None

    def _final_outcome(self, error: Exception | None) -> Outcome:
        if isinstance(error, Refused):
            self._complaints.log(f"The hub refused an event as {error.code}", error)
        elif error:
            self._complaints.log("An event that fails while others pass was given up", error)
        return "refused" if error else "sent"
