"""COPY a file into a temporary table, and hand it to SQL a batch at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import psycopg

from tidings import catalogue, exact_json
from tidings.catalogue import Connection
from tidings.errors import UserError
from tidings.importing.files import Record
from tidings.importing.rows import RowMaker

BATCH = 2000

_CREATE = """
CREATE TEMPORARY TABLE staged (row bigint, recipient text COLLATE "C", fields jsonb, problem text)
    ON COMMIT DROP;
CREATE TEMPORARY TABLE noted (row bigint, outcome text, cause text) ON COMMIT DROP
"""
_PREPARE = """
INSERT INTO pg_temp.noted SELECT row, 'rejected', problem FROM pg_temp.staged WHERE fields IS NULL;
CREATE INDEX ON pg_temp.staged (recipient);
ANALYZE pg_temp.staged
"""
# In the order of the ids and with ties, so that the rows of one recipient meet in one batch.
_APPLY_BATCH = """
WITH batch AS (
    SELECT recipient, fields FROM pg_temp.staged WHERE recipient > %(after)s
    ORDER BY recipient FETCH FIRST %(size)s ROWS WITH TIES
), notes AS (
    INSERT INTO pg_temp.noted
    SELECT * FROM tidings.import_recipients(
        %(app)s, (SELECT coalesce(jsonb_agg(fields), '[]') FROM batch))
)
SELECT max(recipient), count(*) FROM batch
"""


class Note(NamedTuple):
    row: int
    outcome: str  # rejected, or kept: the row was loaded, but for one value
    cause: str


class Import:
    def __init__(self, conn: Connection, app: str, region: str | None) -> None:
        self._conn = conn
        self._app = app
        self.columns = RowMaker(catalogue.call(conn, "contact_channels"), region)
        self.rows = 0
        self.staged = 0

    def stage(self, records: Iterable[Record]) -> None:
        with self._conn.cursor() as cursor, cursor.copy("COPY pg_temp.staged FROM STDIN") as copy:
            for record in records:
                self.rows += 1
                try:
                    row = self.columns.make(record)
                except UserError as error:
                    copy.write_row((record.row, None, None, _printable(str(error))))
                else:
                    self.staged += 1
                    # Short enough to index, and never empty, which would sort before every batch.
                    key = row.get("recipient", "")[:201] or f" {record.row}"
                    copy.write_row((record.row, key, exact_json.dumps(row), None))
        self._conn.execute(_PREPARE)

    def apply(self) -> Iterator[int]:
        """Yields the size of each batch once it is done."""
        after: str | None = ""
        while after is not None:
            arguments = {"app": self._app, "after": after, "size": BATCH}
            [(after, count)] = self._conn.execute(_APPLY_BATCH, arguments).fetchall()
            yield count

    def notes(self) -> Iterator[Note]:
        with self._conn.cursor("notes") as cursor:
            cursor.itersize = BATCH
            yield from map(Note._make, cursor.execute("TABLE pg_temp.noted ORDER BY row, cause"))


@contextmanager
def importing(
    conn: Connection, app: str, region: str | None = None, dry_run: bool = False
) -> Iterator[Import]:
    """One transaction: an import that is interrupted leaves nothing behind."""
    with catalogue.transaction(conn), conn.transaction():
        # Refuses an unknown app before a long file is read.
        catalogue.call(conn, "import_recipients", {"app": app, "rows": []})
        conn.execute(_CREATE)
        yield Import(conn, app, region)
        if dry_run:
            raise psycopg.Rollback


def _printable(text: str) -> str:
    return text if text.isprintable() else ascii(text)[1:-1]
