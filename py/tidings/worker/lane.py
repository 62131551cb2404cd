"""One queue's share of a worker. Lanes have their own slots, so none holds up another."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

import psycopg

from tidings.worker.database import Database, describe
from tidings.worker.filter_time import call_with_filters
from tidings.worker.job import Job, Report
from tidings.worker.sender import Sender
from tidings.worker.settler import Settler

log = logging.getLogger(__name__)

# Claim what will start this soon, so that calls never wait for the database.
LOOK_AHEAD_SECONDS = 0.15
MOST_AHEAD = 900
# A job that has not started by then goes back: its consent check is old, or this process froze.
FRESH_SECONDS = 1.0
# Of large data and attachments, in calls at once. A larger job runs alone.
MOST_PAYLOAD_BYTES = 2_000_000


class Lane:
    def __init__(
        self,
        channel: str,
        name: str,
        database: Database,
        sender: Sender,
        settler: Settler,
        on_short_claim: Callable[[], None],
    ) -> None:
        self.channel = channel
        self.name = name  # express, standard or bulk
        self.concurrency = 1
        self._database = database
        self._sender = sender
        self._settler = settler
        self._on_short_claim = on_short_claim
        self._ready: deque[tuple[float, Job]] = deque()
        self._runners: set[asyncio.Task[None]] = set()
        # Each keeps its slot until it is settled, or the backlog would take it before a failover.
        self._failed: set[int] = set()
        self._payload_bytes = 0
        self._call_seconds = 10.0  # a moving average; slow until seen otherwise
        self._has_work = False
        self._stopping = False
        self._changed = asyncio.Event()

    def wake(self) -> None:
        """The queue may hold work."""
        self._has_work = True
        self._changed.set()

    def take_first(self, job: Job) -> None:
        """A job that failed over does not go to the back of the queue."""
        self._ready.appendleft((monotonic(), job))
        self.resume()

    def resume(self) -> None:
        self._failed &= self._settler.unsettled_failures
        self._release_stale()
        while len(self._runners) < self.concurrency and (job := self._next_job()):
            self._runners.add(asyncio.create_task(self._run(job)))
        self._changed.set()

    def stop(self) -> None:
        """Starts nothing more, and gives back what has not started."""
        self._stopping = True
        self.resume()

    def abandon_calls(self) -> None:
        for runner in self._runners:
            runner.cancel()

    async def claim_until_stopped(self) -> None:
        while not self._stopping:
            self._changed.clear()
            if self._has_work and (slots := self._free_slots()):
                await self._claim(slots)
                continue
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), FRESH_SECONDS if self._ready else None)
            self._release_stale()

    def _free_slots(self) -> int:
        ahead = min(MOST_AHEAD, int(self.concurrency * LOOK_AHEAD_SECONDS / self._call_seconds))
        if self._settler.is_behind or len(self._ready) > ahead // 2:
            return 0
        taken = len(self._runners) + len(self._failed) + len(self._ready)
        return max(0, self.concurrency + ahead - taken)

    async def _claim(self, slots: int) -> None:
        self._has_work = False
        asked_at = monotonic()
        try:
            rows = await call_with_filters(
                self._database,
                "SELECT * FROM tidings.claim(%s, %s, %s)",
                self.channel,
                self.name,
                slots,
            )
        except psycopg.Error as error:
            log.warning("could not claim %s work: %s", self.channel, describe(error))
            return
        jobs = [Job._make(row) for row in rows]
        self._settler.hold(jobs)
        # A slow claim still gets its second, unless so slow that its leases may have been lost.
        claimed_at = min(monotonic(), asked_at + 20)
        self._ready.extend((claimed_at, job) for job in jobs)
        self.resume()
        if len(jobs) == slots:
            self._has_work = True
        else:
            self._on_short_claim()  # the queue is empty, or the rest were held back

    def _release_stale(self) -> None:
        oldest_fresh = monotonic() - FRESH_SECONDS
        while self._ready and (self._stopping or self._ready[0][0] < oldest_fresh):
            self._settler.report(Report.released(self._ready.popleft()[1]))

    def _next_job(self) -> Job | None:
        self._release_stale()
        if not self._ready or self._settler.is_behind:
            return None
        weight = _weight(self._ready[0][1])
        if weight and self._payload_bytes and self._payload_bytes + weight > MOST_PAYLOAD_BYTES:
            return None
        self._payload_bytes += weight
        return self._ready.popleft()[1]

    async def _run(self, job: Job | None) -> None:
        try:
            while job:
                started = monotonic()
                await self._deliver(job)
                seconds = max(monotonic() - started, 1e-4)
                self._call_seconds += (seconds - self._call_seconds) / 10
                job = self._next_job() if len(self._runners) <= self.concurrency else None
                if self._has_work and len(self._ready) <= MOST_AHEAD // 2 and self._free_slots():
                    self._changed.set()
        finally:
            self._runners.discard(asyncio.current_task())
            self.resume()

    async def _send(self, job: Job) -> Report:
        if self.name == "express" or self.channel != "email" or _weight(job) <= MOST_PAYLOAD_BYTES:
            return await self._sender.deliver(job)
        try:
            await asyncio.wait_for(self._sender.large_mail.acquire(), FRESH_SECONDS)
        except TimeoutError:
            return Report.released(job)
        try:
            return await self._sender.deliver(job)
        finally:
            self._sender.large_mail.release()

    async def _deliver(self, job: Job) -> None:
        try:
            report = await self._send(job)
            self._settler.report(report)
            if report.verdict != "ok":
                self._failed.add(job.id)
        except asyncio.CancelledError:
            detail = "the worker stopped before the call ended"
            self._settler.report(Report(job.id, job.lease, "lease_lost", detail, unknown=True))
            raise
        except Exception as error:
            detail = f"the worker raised {type(error).__name__}"
            log.error("%s for notification %s", detail, job.id)
            self._settler.report(Report(job.id, job.lease, "configuration", detail))
        finally:
            self._payload_bytes -= _weight(job)


def _weight(job: Job) -> int:
    return 0 if job.data else job.payload_bytes
