"""Checks the layout of the SQL: `python -m scripts.lint_sql`, which `make lint` runs."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
MOST_COLUMNS = 120
LAST_RELEASED_MIGRATION = 34  # a hub refuses a migration that was edited after it was applied

# Comments and quoted text are matched so as to be passed over: a statement for EXECUTE needs $1.
_POSITIONAL = re.compile(r"--.*|'[^']*'|\$(\w+)\$(?s:.*?)\$\1\$|(?P<found>\$\d+)")


def problems(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.splitlines(), 1):
        if len(line) > MOST_COLUMNS:
            yield number, f"{len(line)} columns; the limit is {MOST_COLUMNS}"
    for match in _POSITIONAL.finditer(text):
        if match["found"]:
            yield text.count("\n", 0, match.start()) + 1, f"name the parameter {match['found']}"


def editable_files() -> list[Path]:
    migrations = ROOT.glob("sql/migrations/*.sql")
    unreleased = [path for path in migrations if int(path.name[:3]) > LAST_RELEASED_MIGRATION]
    return sorted([*unreleased, *ROOT.glob("sql/functions/**/*.sql"), *ROOT.glob("py/**/*.sql")])


if __name__ == "__main__":
    found = [
        f"{path.relative_to(ROOT)}:{line}: {problem}"
        for path in editable_files()
        for line, problem in problems(path.read_text(encoding="utf-8"))
    ]
    sys.exit("\n".join(found) or None)
