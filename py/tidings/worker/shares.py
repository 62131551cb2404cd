"""How a lane's slots are shared between the providers, apps and hosts whose jobs it holds.

Each job belongs to two groups, one inside the other: a provider and an app, or an app and a host.
A call may start while its two groups together have fewer calls running than the lane has slots
free. The lane has three times its concurrency in slots. So a group that is alone gets the whole
concurrency, and groups that hang always leave some slots for the next one.
"""

from collections import deque
from dataclasses import dataclass, field

from tidings.worker.job import Job

# Claim what will start this soon, so that calls never wait for the database.
LOOK_AHEAD_SECONDS = 0.15
MOST_AHEAD = 900
UNSEEN_CALL_SECONDS = 10.0


@dataclass(slots=True, eq=False)
class Share:
    """What the lane holds of one group, or of all."""

    parent: "Share | None" = None
    is_provider: bool = False
    running: int = 0
    waiting: int = 0
    # Those, and failed jobs until they are settled, or the backlog would take a failover's slot.
    held: int = 0
    payload_bytes: int = 0
    call_seconds: float = UNSEEN_CALL_SECONDS  # a moving average
    ready: deque[tuple[float, Job]] = field(default_factory=deque)  # of an inner group
    path: tuple["Share", ...] = ()  # itself and all that it is inside

    def __post_init__(self) -> None:
        self.path = (self, *self.parent.path) if self.parent else (self,)


class Shares:
    def __init__(self) -> None:
        self.concurrency = 1
        self.whole = Share()
        self._groups: dict[str, Share] = {}

    def of(self, group: str) -> Share:
        """A group's name is its parent's and one more word, each word with a space after it."""
        if not (share := self._groups.get(group)):
            *outer, last = group.split()
            parent = self.of(" ".join(outer) + " ") if len(outer) > 2 else self.whole
            share = self._groups[group] = Share(parent, is_provider=last.startswith("#"))
        return share

    def forget_idle(self, but: set[Share]) -> None:
        self._groups = {name: s for name, s in self._groups.items() if s.held or s in but}

    def may_start(self, share: Share) -> bool:
        outer = share.path[1]
        return share.running + outer.running < self.free and not (
            outer.is_provider and outer.running >= self.concurrency
        )

    @property
    def free(self) -> int:
        return 3 * self.concurrency - self.whole.running

    def rooms(self) -> dict[str, int]:
        """How many more jobs to claim of each group, and under * of any other."""
        rooms = {name: self.room(share) for name, share in self._groups.items()}
        return rooms | {"*": min(self.concurrency, (self.free + 2) // 3)}

    def room(self, share: Share) -> int:
        ahead = min(MOST_AHEAD, int(self.concurrency * LOOK_AHEAD_SECONDS / share.call_seconds))
        if share.waiting > ahead // 2:
            return 0
        return max(0, share.running + self._startable(share) + ahead - share.held)

    def _startable(self, share: Share) -> int:
        """Each call that starts takes a free slot, and also counts against its groups."""
        groups = share.path[:-1]
        margin = self.free - sum(group.running for group in groups)
        startable = max(0, (margin + len(groups)) // (len(groups) + 1))
        return min(startable, self.concurrency - share.running) if share.is_provider else startable
