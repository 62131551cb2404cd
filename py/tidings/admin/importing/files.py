"""Read a file as numbered records, one at a time."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TextIO

from tidings.db import exact_json
from tidings.errors import UserError

LONGEST_LINE = 128 * 1024
_LINES_ABOVE_HEADER = 100
_DELIMITERS = ",;\t|"
_SPELLINGS = {"e_mail": "email", "timezone": "time_zone", "group": "groups"}
_SCIENTIFIC = re.compile(r"-?\d([.,]\d+)?E\+\d+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Record:
    row: int
    fields: dict[str, Any]
    problem: str | None = None


def column_name(written: str) -> str:
    name = re.sub(r"[\s-]+", "_", written.strip().lower())
    return _SPELLINGS.get(name, name)


def is_rounded_number(text: str) -> bool:
    """What a spreadsheet makes of a long id or phone number: 4.47701E+11."""
    return bool(_SCIENTIFIC.fullmatch(text))


def records(file: TextIO) -> Iterator[Record]:
    """Raises UserError when the file as a whole cannot be trusted."""
    lines = _lines(file)
    top = list(islice(lines, _LINES_ABOVE_HEADER))
    first = next((line.strip() for line in top if line.strip()), "")
    if first.startswith("{"):
        return _json_records(chain(top, lines))
    for above, line in enumerate(top):
        for delimiter in _DELIMITERS:
            if "recipient" in map(column_name, next(_cells([line], delimiter, strict=False), [])):
                return _csv_records(chain(top[above:], lines), delimiter, above)
    if first.startswith("["):
        raise UserError("this is a JSON list; give JSON Lines, with one object on each line")
    raise UserError("no header with a `recipient` column was found" if first else "it is empty")


def _lines(file: TextIO) -> Iterator[str]:
    try:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
            if len(line) == LONGEST_LINE:
                raise UserError(f"line {number} has {LONGEST_LINE:,} characters or more")
            yield line
    except UnicodeDecodeError:
        raise UserError('it is not UTF-8 text; in a spreadsheet, save as "CSV UTF-8"') from None


def _cells(lines: Any, delimiter: str, strict: bool = True) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _csv_records(lines: Iterator[str], delimiter: str, above: int) -> Iterator[Record]:
    """Rows are numbered as a spreadsheet shows them."""
    row, rows = above, _cells(lines, delimiter)
    try:
        names = _checked_header(next(rows))
        row += 1
        for row, written in enumerate(rows, above + 2):
            cells = [cell.strip() for cell in written]
            fields = {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}
            if any(cells) and not _repeats_header(fields):
                yield Record(row, fields, _misfit(names, cells, fields))
    except csv.Error as error:
        # After a stray quote, no later row can be told from the inside of a cell.
        raise UserError(f"row {row + 1} has a quote that is not closed ({error})") from None


def _checked_header(cells: list[str]) -> list[str]:
    names = [column_name(cell) for cell in cells]
    [(name, count)] = Counter(filter(None, names)).most_common(1)
    if count > 1:
        raise UserError(f"the header has the column `{name}` {count} times")
    return names


def _repeats_header(fields: dict[str, str]) -> bool:
    return bool(fields) and all(name == column_name(cell) for name, cell in fields.items())


def _misfit(names: list[str], cells: list[str], fields: dict[str, str]) -> str | None:
    if sum(map(bool, cells)) > len(fields):
        return "a cell has no column name; put quotes round text that holds the separator"
    if len(cells) == 1 and sum(map(bool, names)) > 1:  # such as a note under the table
        return f"it has one cell, and the header has {len(names)}"
    return None


def _json_records(lines: Iterator[str]) -> Iterator[Record]:
    for row, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if line.strip() == "{":
            raise UserError(f"the object on line {row} spans several lines; give each one line")
        try:
            fields = exact_json.parse(line)
        except UserError as error:
            yield Record(row, {}, str(error))
            continue
        if isinstance(fields, dict):
            yield Record(row, fields)
        else:
            yield Record(row, {}, "expected a JSON object")
