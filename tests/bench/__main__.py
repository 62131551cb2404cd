"""`make bench`: each figure is a ratio to a peer measured in the same run, with fsync on."""

import os
import platform
import secrets
from importlib import import_module
from pathlib import Path

import click
from rich.console import Console
from rich.table import Table

from tests.bench.rig import Rig
from tidings.dev.cluster import Cluster

CASES = sorted(path.stem for path in Path(__file__).with_name("cases").glob("[!_]*.py"))


@click.command()
@click.argument("cases", nargs=-1, type=click.Choice(CASES))
@click.option("--runs", default=3, show_default=True, help="Each figure is the median of these.")
def main(cases, runs):
    """Run the named benchmarks, or all. Exits 1 if one misses its target."""
    os.environ["TIDINGS_SECRET_KEY"] = secrets.token_hex(32)
    table = Table("Work", "Measured", "Result", "Target", "")
    figures = []
    with Cluster.temporary({}) as cluster:
        rig = Rig(cluster, runs)
        for case in cases or CASES:
            for figure in import_module(f"tests.bench.cases.{case}").measure(rig):
                click.echo(f"{figure.work}: {figure.result} ({figure.measured})", err=True)
                verdict = "" if figure.is_met else "MISSED"
                table.add_row(figure.work, figure.measured, figure.result, figure.target, verdict)
                figures.append(figure)
        table.caption = f"{rig.server_version}, {os.cpu_count()} {platform.machine()} cores"
    Console(width=140).print(table)
    raise SystemExit(0 if all(figure.is_met for figure in figures) else 1)


main()
