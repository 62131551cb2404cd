"""`tidings demo`."""

import signal

import click

from tidings.dev.demo import play


@click.command("demo")
def command() -> None:
    """Watch an order become an email and a signed webhook, in a hub that is then deleted."""
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    play()
