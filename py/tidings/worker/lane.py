"""One lane of one channel in a worker. Lanes have their own slots, so none holds up another."""

import asyncio
import logging
from collections import deque
from contextlib import suppress
from time import monotonic

import orjson
import psycopg

from tidings.worker.database import Calls, Row, describe
from tidings.worker.filter_time import call_with_filters
from tidings.worker.job import Job, Report
from tidings.worker.sender import Sender
from tidings.worker.settler import Settler
from tidings.worker.shares import MOST_PAYLOAD_BYTES, UNSEEN_CALL_SECONDS, Share, Shares

log = logging.getLogger(__name__)

# A job that has not started by then goes back: its consent check is old, or this process froze.
FRESH_SECONDS = 1.0


class Lane:
    def __init__(
        self, channel: str, name: str, database: Calls, sender: Sender, settler: Settler
    ) -> None:
        self.channel = channel
        self.name = name  # express, standard or bulk
        self.shares = Shares()
        self._database = database
        self._sender = sender
        self._settler = settler
        self._in_turn: deque[Share] = deque()  # the groups that have jobs ready
        self._runners: set[asyncio.Task[None]] = set()
        self._failed: dict[int, Share] = {}  # until they are settled
        self._last_claimed: set[Share] = set()
        self._is_woken = False
        self.has_backlog = False  # the last claim may have left some work
        self._has_room = False
        self._is_claiming = False
        self._stopping = False
        self._changed = asyncio.Event()

    @property
    def is_idle(self) -> bool:
        return not (self._is_claiming or self._settler.is_behind) and self.shares.is_idle

    def wake(self) -> None:
        """The queue may hold new work."""
        self._is_woken = True
        self._changed.set()

    def take_first(self, job: Job) -> None:
        """A job that failed over does not go to the back of the queue."""
        if share := self._failed.get(job.id):
            self._hold(share)
            share.ready.appendleft((monotonic(), job))
        else:
            self._settler.report(Report.released(job))

    def resume(self) -> None:
        """Some jobs have been settled."""
        for settled in self._failed.keys() - self._settler.unsettled_failures:
            for group in self._failed.pop(settled).path:
                group.held -= 1
        self._has_room = True
        self._start_calls()

    def stop(self) -> None:
        """Starts nothing more, and gives back what has not started."""
        self._stopping = True
        self._start_calls()

    def abandon_calls(self) -> None:
        for runner in self._runners:
            runner.cancel()

    async def claim_until_stopped(self) -> None:
        while not self._stopping:
            self._changed.clear()
            if wanted := self._wanted():
                self._is_claiming = True
                await self._claim(wanted)
                self._is_claiming = False
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(FRESH_SECONDS if self._in_turn else None):
                    await self._changed.wait()
            self._release_stale()

    def _wanted(self) -> int:
        if self._settler.is_behind:
            return 0
        room = self.shares.room(self.shares.whole)
        if self._is_woken:  # the new work may be of a group that could start at once
            return max(room, min(self.shares.concurrency, self.shares.spare))
        return room if self.has_backlog and self._has_room else 0

    async def _claim(self, wanted: int) -> None:
        self._is_woken = self._has_room = False
        self.shares.forget_idle(but=self._last_claimed)
        rooms = self.shares.rooms()
        asked_at = monotonic()
        try:
            rows = await call_with_filters(
                self._database,
                "SELECT queue_group, (job).* FROM tidings.claim_within(%s, %s, %s, %s)",
                self.channel,
                self.name,
                wanted,
                orjson.dumps(rooms).decode(),
            )
        except psycopg.Error as error:
            log.warning("could not claim %s work: %s", self.channel, describe(error))
            self.has_backlog = False
            return
        self.has_backlog = bool(rows) or 0 in rooms.values()
        # A full claim may have left other groups waiting, and a job held back leaves its room free.
        self._has_room |= len(rows) == wanted or not all(row[1] for row in rows)
        self.accept(rows, asked_at)

    def accept(self, rows: list[Row], asked_at: float) -> None:
        """The rows of a claim: a group, and a job that is null if it was held back."""
        jobs = [(self.shares.of(row[0]), Job._make(row[1:])) for row in rows if row[1]]
        self._settler.hold(job for _, job in jobs)
        # A slow claim still gets its second, unless so slow that its leases may have been lost.
        claimed_at = min(monotonic(), asked_at + 20)
        for share, job in jobs:
            self._hold(share)
            share.ready.append((claimed_at, job))
        self._last_claimed = {group for share in {s for s, _ in jobs} for group in share.path}
        self._start_calls()

    def _hold(self, share: Share) -> None:
        if not share.ready:
            self._in_turn.append(share)
        for group in share.path:
            group.held += 1
            group.waiting += 1

    def _start_calls(self) -> None:
        self._release_stale()
        while started := self._next_job():
            self._runners.add(asyncio.create_task(self._run(started)))
        self._changed.set()

    def _release_stale(self) -> None:
        for share in [share for share in self._in_turn if self._is_stale(share)]:
            while share.ready and self._is_stale(share):
                self._settler.report(Report.released(share.ready.popleft()[1]))
                for group in share.path:
                    group.held -= 1
                    group.waiting -= 1
                    group.call_seconds = UNSEEN_CALL_SECONDS  # it is no longer as quick as it was
            if not share.ready:
                self._in_turn.remove(share)

    def _is_stale(self, share: Share) -> bool:
        return self._stopping or share.ready[0][0] < monotonic() - FRESH_SECONDS

    def _next_job(self) -> tuple[Share, Job] | None:
        """Takes a slot for the first job that may start, and moves its group to the back."""
        if self._settler.is_behind:
            return None
        for share in self._in_turn:
            if self.shares.may_start(share, share.ready[0][1]) and not self._is_stale(share):
                break
        else:
            return None
        _, job = share.ready.popleft()
        self._in_turn.remove(share)
        if share.ready:
            self._in_turn.append(share)
        for group in share.path:
            group.waiting -= 1
        self.shares.count_call(share, job, 1)
        return share, job

    async def _run(self, started: tuple[Share, Job] | None) -> None:
        try:
            while started:
                share, job = started
                await self._deliver(share, job)
                started = self._next_job()
                if not self._has_room and all(map(self.shares.room, reversed(share.path))):
                    self._has_room = True
                    self._changed.set()
        finally:
            self._runners.discard(asyncio.current_task())
            self._start_calls()

    async def _send_large_mail(self, job: Job) -> Report:
        large_mail = self._sender.large_mail[job.provider_id, self.name == "express"]
        try:
            await asyncio.wait_for(large_mail.acquire(), FRESH_SECONDS)
        except TimeoutError:
            return Report.released(job)
        try:
            return await self._sender.deliver(job)
        finally:
            large_mail.release()

    async def _deliver(self, share: Share, job: Job) -> None:
        began = monotonic()
        report = None
        try:
            is_large_mail = self.channel == "email" and job.payload_bytes > MOST_PAYLOAD_BYTES
            report = await (self._send_large_mail if is_large_mail else self._sender.deliver)(job)
            if report.retry_after and report.verdict == "released":
                self.shares.rest(share, job, report.retry_after)
                report = Report.released(job)
        except Exception as error:
            detail = f"the worker raised {type(error).__name__}"
            log.error("%s for notification %s", detail, job.id)
            report = Report(job.id, job.lease, "configuration", detail)
        finally:
            stopped = "the worker stopped before the call ended"
            report = report or Report(job.id, job.lease, "lease_lost", stopped, unknown=True)
            self._settler.report(report)
            self._end_call(share, job, report.verdict == "ok", max(monotonic() - began, 1e-4))

    def _end_call(self, share: Share, job: Job, is_sent: bool, seconds: float) -> None:
        keeps_slot = not is_sent and job.id not in self._failed
        if keeps_slot:
            self._failed[job.id] = share
        self.shares.count_call(share, job, -1)
        for group in share.path:
            group.held -= not keeps_slot
            group.call_seconds += (seconds - group.call_seconds) / 10
