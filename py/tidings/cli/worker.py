"""`tidings worker`."""

import asyncio
import logging
import signal

import click
import psycopg
import uvloop

from tidings import credentials, install, links, settings
from tidings.errors import UserError
from tidings.worker import Worker

log = logging.getLogger(__name__)


@click.command("worker")
@click.option(
    "--connections",
    default=6,
    show_default=True,
    type=click.IntRange(2),
    help="The most pooled database connections. One more listens.",
)
@click.option(
    "--grace",
    default=10.0,
    show_default=True,
    type=click.FloatRange(0.5),
    help="Seconds in which to finish calls and exit after SIGTERM.",
)
def command(connections: int, grace: float) -> None:
    """Plan, render and send notifications. Run as many as you like."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
    url = settings.database_url()
    credentials.key_id()  # a missing key would otherwise fail every send
    with psycopg.connect(url, autocommit=True, connect_timeout=10) as connection:
        if install.pending(connection):
            raise UserError("The database is behind this version. Run `tidings migrate`.")
        connection.execute("SELECT tidings.tick_steps()")  # refused without the worker's role
        links.record_public_url(connection)
    uvloop.run(_work(Worker(url, connections, grace)))


async def _work(worker: Worker) -> None:
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop_signal, worker.stop)
    log.info("worker started")
    await worker.run()
    log.info("worker stopped")
