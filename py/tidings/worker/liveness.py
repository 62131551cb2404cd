"""Answers while the worker's event loop turns. A loop that crashes ends the whole process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from tidings.errors import UserError


@asynccontextmanager
async def liveness(host: str, port: int) -> AsyncIterator[None]:
    """It asks nothing of the database, whose outage no restart of a worker would end."""

    async def answer(_: web.Request) -> web.Response:
        return web.json_response({"status": "alive"})

    app = web.Application()
    app.router.add_get("/livez", answer)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        raise UserError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    try:
        yield
    finally:
        await runner.cleanup()
