"""Events that wait on disk: a line each, the rank of its urgency and then its JSON.

Locks on files beside it let processes share it. An event leaves only once the hub has answered,
so a crash can repeat one, and its idempotency key makes that harmless.
"""

import fcntl
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import orjson

from tidings.client.backlog import RANKS, Entry

_RANK_MARKS = {b"%d" % rank: rank for rank in RANKS.values()}
_held_locks: set[int] = set()


def _let_go_in_child() -> None:
    """A child that kept its copy of a lock would hold it for life."""
    while _held_locks:
        os.close(_held_locks.pop())


os.register_at_fork(after_in_child=_let_go_in_child)


class Spool:
    def __init__(self, folder: str | os.PathLike[str], app: str, most_bytes: int) -> None:
        self._folder = Path(folder).expanduser().absolute()
        self._path = self._folder / f"{quote(app, safe='')}.spool"
        self._most = most_bytes
        self._prepare_folder()

    def holds_events(self) -> bool:
        return os.path.exists(self._path)  # noqa: PTH110 (Path.exists can raise)

    def add(self, entries: Iterable[Entry]) -> int:
        """Returns how many events were dropped to stay within the size."""
        lines = [b"%d %s\n" % (entry.rank, entry.event) for entry in entries]
        fitting = [line for line in lines if len(line) <= self._most]
        dropped = len(lines) - len(fitting)
        self._prepare_folder()
        with self._locked("write"), open(self._path, "a+b", opener=_private) as file:
            size = file.seek(0, os.SEEK_END)
            torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
            addition = b"\n" * torn + b"".join(fitting)
            if size + len(addition) > self._most:
                return dropped + self._keep_most_urgent(self._lines() + fitting)
            file.write(addition)
            file.flush()
            os.fsync(file.fileno())
        return dropped

    @contextmanager
    def replaying(self) -> Iterator[tuple[list[Entry], int]]:
        """The events, oldest first, and how many torn lines were removed. One process at a time."""
        with self._locked("replay"):
            with self._locked("write"):
                lines = self._lines()
                whole = [line for line in lines if _is_whole(line)]
                if len(whole) < len(lines) or not lines:
                    self._rewrite(whole)
            entries = [Entry(n, _rank(line), line[2:-1]) for n, line in enumerate(whole)]
            yield entries, len(lines) - len(whole)

    def remove(self, events: Collection[bytes]) -> None:
        with self._locked("write"):
            self._rewrite([line for line in self._lines() if line[2:-1] not in events])

    def _keep_most_urgent(self, lines: list[bytes]) -> int:
        """Frees a tenth of the space, so that a full spool is not rewritten for every event."""
        size = sum(map(len, lines))
        by_worth = sorted(range(len(lines)), key=lambda place: _rank(lines[place]))
        dropped = set()
        for place in by_worth[:-1]:
            if size <= self._most * 0.9:
                break
            size -= len(lines[place])
            dropped.add(place)
        self._rewrite([line for place, line in enumerate(lines) if place not in dropped])
        return len(dropped)

    def _lines(self) -> list[bytes]:
        try:
            with open(self._path, "rb", opener=_private) as file:
                return [line.rstrip(b"\r\n") + b"\n" for line in file if line.strip()]
        except FileNotFoundError:
            return []

    def _rewrite(self, lines: list[bytes]) -> None:
        if not lines:
            self._path.unlink(missing_ok=True)
            return
        draft = self._path.with_suffix(".new")
        with open(draft, "wb", opener=_private) as file:
            file.write(b"".join(lines))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._path)

    @contextmanager
    def _locked(self, purpose: str) -> Iterator[None]:
        lock = _private(self._path.with_suffix(f".{purpose}-lock"), os.O_RDWR | os.O_CREAT)
        _held_locks.add(lock)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            if lock in _held_locks:
                fcntl.flock(lock, fcntl.LOCK_UN)
                _held_locks.remove(lock)
                os.close(lock)

    def _prepare_folder(self) -> None:
        """Whoever can write here can send as the app."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        found = self._folder.stat()
        if found.st_uid != os.geteuid() or found.st_mode & 0o022:
            raise PermissionError(
                f"the spool folder {self._folder} must belong to this user, and be writable by no"
                " other. Name a folder that does not exist yet, and it is made so"
            )


def _private(path: str | Path, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def _rank(line: bytes) -> int:
    return _RANK_MARKS.get(line[:1], -1)


def _is_whole(line: bytes) -> bool:
    try:
        return _rank(line) >= 0 and isinstance(orjson.loads(line[2:]), dict)
    except orjson.JSONDecodeError:
        return False
