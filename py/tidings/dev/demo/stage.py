"""What a scene uses to act, to show and to check."""

from dataclasses import dataclass
from textwrap import dedent, indent
from typing import Any

import psycopg
from rich import box
from rich.console import Console
from rich.table import Table

from tidings.dev.sinks import Arrival
from tidings.dev.stack import Stack
from tidings.errors import UserError

Row = tuple[Any, ...]


@dataclass
class Stage:
    stack: Stack
    connection: psycopg.Connection[Row]
    console: Console
    arrivals: list[Arrival]  # those that no scene has shown yet

    def show(self, text: str, style: str) -> None:
        self.console.print(indent(dedent(text).strip(), "   "), style=style, soft_wrap=True)

    def run(self, statements: str) -> None:
        self.show(statements, "cyan")
        self.connection.execute(statements)

    def outcomes(self, event_type: str, count: int) -> list[Row]:
        """Wait for `count` final notifications of a type, and show the log of that type."""
        columns = ("recipient", "channel", "status", "reason", "subject")
        query = (
            f"SELECT {', '.join(columns)} FROM tidings.notification_log WHERE type = %s"
            " AND status NOT IN ('queued', 'waiting') ORDER BY recipient, channel::text, subject"
        )
        self.stack.wait_until(
            lambda: self.connection.execute(query, [event_type]).rowcount >= count,
            f"{count} notifications of {event_type} to end",
        )
        rows = self.connection.execute(query, [event_type]).fetchall()
        table = Table(*columns, box=box.SIMPLE_HEAD)
        for row in rows:
            table.add_row(*(value or "" for value in row))
        self.console.print(table)
        return rows

    def arrived(self) -> list[Arrival]:
        """Show what has reached the mail and webhook servers since the last call."""
        arrivals = sorted(self.arrivals, key=str)
        del self.arrivals[: len(arrivals)]
        for arrival in arrivals:
            self.show(f"Arrived: {arrival}", "green")
        return arrivals

    def expect(self, claim: str, actual: object, expected: object) -> None:
        """Make a claim to the viewer, or end the demo if it is untrue."""
        if actual != expected:
            raise UserError(f"The demo failed at: {claim}\nExpected {expected}\nFound {actual}")
        self.show(f"Checked: {claim}", "bold green")
