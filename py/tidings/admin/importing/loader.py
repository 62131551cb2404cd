"""Sort a file's rows on disk, and hand them to SQL a batch at a time."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

from psycopg.errors import LockNotAvailable

from tidings.admin.importing.files import Record
from tidings.admin.importing.rows import RowMaker
from tidings.db import catalogue, exact_json, session
from tidings.db.catalogue import Connection
from tidings.errors import UserError

BATCH = 1000

_CREATE = """
CREATE TABLE staged (recipient text, row integer, fields text);
CREATE TABLE noted (row integer, outcome text, cause text)
"""


class Note(NamedTuple):
    row: int
    outcome: str  # rejected, or kept: the row was loaded, but for one value
    cause: str


class Import:
    def __init__(
        self, conn: Connection, disk: sqlite3.Connection, app: str, columns: RowMaker
    ) -> None:
        self._conn = conn
        self._disk = disk
        self._app = app
        self.columns = columns
        self.rows = 0
        self.staged = 0

    def stage(self, records: Iterable[Record]) -> None:
        """Reads the whole file first, so that one which cannot be trusted loads nothing."""
        for record in records:
            self.rows += 1
            try:
                row = self.columns.make(record)
            except UserError as error:
                self._note(Note(record.row, "rejected", str(error)))
            else:
                self.staged += 1
                staged = (row.get("recipient", ""), record.row, exact_json.dumps(row))
                self._disk.execute("INSERT INTO staged VALUES (?, ?, ?)", staged)

    def apply(self, dry_run: bool) -> Iterator[int]:
        """Yields the size of each batch once it is done."""
        rows = self._first_rows()
        while batch := list(islice(rows, BATCH)):
            for note in self._load(batch, dry_run):
                self._note(Note(**note))
            yield len(batch)

    def notes(self) -> Iterator[Note]:
        return map(Note._make, self._disk.execute("SELECT * FROM noted ORDER BY row, cause"))

    def _first_rows(self) -> Iterator[Any]:
        """Each recipient once: SQL would see a repeat only within one batch."""
        ordered = self._disk.execute("SELECT * FROM staged ORDER BY recipient, row")
        for recipient, rows in groupby(ordered, itemgetter(0)):
            first = None
            for _, row, fields in rows:
                if first and recipient:
                    self._note(Note(row, "rejected", f"the same recipient is on row {first}"))
                else:
                    first = row
                    yield exact_json.loads(fields)

    def _load(self, batch: list[Any], dry_run: bool) -> Any:
        """A transaction of its own, which lets go of all its rows rather than wait for one."""
        while True:
            try:
                with self._conn.transaction(force_rollback=dry_run):
                    impatient = f"{session.OPENING}; SET LOCAL lock_timeout = '100ms'"
                    self._conn.execute(impatient, prepare=False)
                    arguments = {"app": self._app, "rows": batch}
                    return catalogue.call(self._conn, "import_recipients", arguments)
            except LockNotAvailable:
                time.sleep(0.5)

    def _note(self, note: Note) -> None:
        cause = note.cause if note.cause.isprintable() else ascii(note.cause)[1:-1]
        self._disk.execute("INSERT INTO noted VALUES (?, ?, ?)", note._replace(cause=cause))


@contextmanager
def importing(conn: Connection, app: str, region: str | None = None) -> Iterator[Import]:
    # Refuses an unknown app before a long file is read.
    catalogue.call(conn, "import_recipients", {"app": app, "rows": []})
    columns = RowMaker(catalogue.call(conn, "contact_channels"), region)
    with closing(sqlite3.connect("")) as disk:  # a temporary file, deleted even after a crash
        disk.executescript(_CREATE)
        yield Import(conn, disk, app, columns)
