"""PgQueuer making one bare POST a job, on asyncpg and uvloop as its docs advise."""

import json
import sys

import aiohttp
import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager

BATCH = 200


async def fill(url, count):
    connection = await asyncpg.connect(url)
    queries = Queries(AsyncpgDriver(connection))
    await queries.install()
    payloads = [json.dumps({"order_id": n}).encode() for n in range(count)]
    await queries.enqueue(["post"] * count, payloads, [0] * count)
    await connection.execute("ANALYZE; CHECKPOINT")
    await connection.close()


async def work(url, sink_url):
    manager = QueueManager(Queries(AsyncpgDriver(await asyncpg.connect(url))))
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=64)) as session:

        @manager.entrypoint("post")
        async def post(job):
            async with session.post(sink_url, data=job.payload) as reply:
                reply.raise_for_status()

        print("started", flush=True)
        await manager.run(batch_size=BATCH)


if __name__ == "__main__":
    uvloop.run(work(*sys.argv[1:]))
