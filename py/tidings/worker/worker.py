"""Starts the worker's loops, and drains them when told to stop."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from time import monotonic, process_time
from typing import Any

import orjson
import psycopg

from tidings.errors import UserError
from tidings.worker.answerer import answerer
from tidings.worker.app_turns import AT_ONCE
from tidings.worker.database import Calls, Database, FirstChoice, describe
from tidings.worker.filter_time import Watchdog, call_with_filters
from tidings.worker.heartbeat import EVERY_SECONDS, Heartbeat
from tidings.worker.inbox_writer import InboxWriter
from tidings.worker.job import Job, Report
from tidings.worker.lane import Lane
from tidings.worker.once import until_idle
from tidings.worker.pacer import pacer
from tidings.worker.poller import Poller
from tidings.worker.reconciler import Reconciler
from tidings.worker.sender import Sender
from tidings.worker.settler import Settler
from tidings.worker.ticker import Ticker
from tidings.worker.watcher import watcher

log = logging.getLogger(__name__)

# The end of the grace period that is kept for recording what happened and for closing.
CLOSING_SECONDS = 2.0
# From so many events a turn, turns keep a distance, so that a stream is planned in batches.
STREAM = 10
SHORTEST_TURN_SECONDS = 0.03
BACKLOG = 100  # after so many, more are likely to wait
LONGEST_YIELD_SECONDS = 0.1


class Worker:
    def __init__(self, url: str, connections: int = 6, grace: float = 10.0) -> None:
        self._grace = grace
        # A connection keeps the plans of what it runs, so planning and settling have their own.
        can_spare_one = connections > 4
        shared = Database(url, connections - 2 - can_spare_one)
        planning, settling = shared.another(1), shared.another(1)
        self._pools = [planning, settling, shared]
        # A worker that is too old for the schema takes nothing more, but finishes what it holds.
        self._planning = planning.for_intake(self._stop_as_too_old)
        self._database = shared.for_intake(self._stop_as_too_old)
        self._claiming: Calls = self._database
        if can_spare_one:
            self._pools.append(claiming := shared.another(1))
            self._claiming = FirstChoice(claiming.for_intake(self._stop_as_too_old), self._database)
        self._sender = Sender(shared)
        self._settler = Settler(settling, shared, self._fail_over, self._resume_lanes)
        self._reconciler = Reconciler(self._database)
        self._ticker = Ticker(self._database)
        self._heartbeat = Heartbeat(shared, self._ticker)
        self._lanes: dict[str, Lane] = {}
        self._claimers: list[asyncio.Task[None]] = []
        self._planner = Poller("plan", self._plan, 0.02, 0.5)
        self._has_first_event = False  # a caller has found the planner asleep
        self._heard_of_work_at = 0.0
        self._scout = Poller("look for work", self._find_work, 0.25, 1.0)
        self._ticking = Poller("tick", self._tick, 1.0, 1.0)
        self._inbox_writer = InboxWriter(self._database)
        self._inbox_delivery = Poller("deliver to inboxes", self._deliver_to_inboxes, 0.01, 2.0)
        # Opened only if the hub has the apps' functions or views. One connection is the watchdog's.
        self._side = shared.another(2 * AT_ONCE + 1)
        self._watchdog = Watchdog(self._side)
        side = self._side.for_intake(self._stop_as_too_old)
        self._answerer = answerer(self._database, side, self._watchdog, self._on_answer)
        self._watcher = watcher(self._database, side, self._watchdog)
        self._pacer = pacer(self._database)
        self._stop = asyncio.Event()
        self._crash: BaseException | None = None

    def stop(self) -> None:
        self._stop.set()

    async def run_once(self) -> int:
        """Stops when nothing more is due. Returns how many messages it failed to send."""
        stages = [self._ticking, self._watcher, self._answerer, self._planner]
        stages += [self._inbox_delivery, self._pacer, self._scout]
        unsent: set[int] = set()
        self._settler.unsent = unsent
        waiting = self._start(until_idle(stages, self._settler))
        waiting.add_done_callback(lambda _: self.stop())
        try:
            await self.run()
        finally:
            is_done = not waiting.cancel()
        if not is_done:
            raise UserError("The worker was stopped while work was still due.")
        if self._ticker.failing_steps or any(stage.has_failed for stage in stages):
            raise UserError("Some of the work could not be done. The log above says why.")
        return len(unsent) + self._inbox_writer.unrendered

    async def run(self) -> None:
        log.info("worker started", extra={"fields": {"worker": self._heartbeat.name}})
        for pool in self._pools:
            await pool.open()
        beating = Poller("send a heartbeat", self._heartbeat.beat, EVERY_SECONDS, EVERY_SECONDS)
        self._watchdog.watch_this_task()
        planning = self._start(self._planner.run_forever())
        intake = [
            self._start(beating.run_forever()),
            self._start(self._answerer.run_forever()),
            self._start(self._scout.run_forever()),
            self._start(self._ticking.run_forever()),
            self._start(self._inbox_delivery.run_forever()),
            self._start(self._watcher.run_forever()),
            self._start(self._pacer.run_forever()),
            self._start(Poller("probe contacts", self._reconciler.turn, 1.0, 60.0).run_forever()),
            self._start(self._database.listen(self._on_notice)),
        ]
        recording = [
            self._start(self._settler.settle_forever()),
            self._start(self._settler.extend_forever()),
            self._start(self._watchdog.run_forever()),
        ]
        await self._stop.wait()
        for task in intake:
            task.cancel()
        await self._drain(planning)
        tasks = [planning, *intake, *recording, *self._claimers]
        for task in tasks:
            task.cancel()
        closing = [asyncio.create_task(each.close()) for each in (self._sender, self._reconciler)]
        closing.append(asyncio.create_task(self._heartbeat.sign_off()))
        await asyncio.wait([*tasks, *closing], timeout=CLOSING_SECONDS / 8)
        await asyncio.gather(*(pool.close() for pool in (*self._pools, self._side)))
        if self._crash:
            raise self._crash

    async def _drain(self, planning: asyncio.Task[None]) -> None:
        closing = min(CLOSING_SECONDS, self._grace / 2)
        for lane in self._lanes.values():
            lane.stop()
        log.info("stopping: calls in progress have %g s to finish", self._grace - closing)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._grace - closing):
                # A brief turn may be claiming, and what it leases has to be given back.
                self._planner.stop()
                await asyncio.wait([planning], timeout=closing / 4)
                planning.cancel()
                if self._claimers:
                    await asyncio.wait(self._claimers)
                await self._settler.is_idle.wait()
        for lane in self._lanes.values():
            lane.abandon_calls()
        try:
            await asyncio.wait_for(self._settler.is_idle.wait(), closing / 2)
        except TimeoutError:
            log.warning("stopping with work unrecorded; it goes again when its leases run out")

    def _start(self, loop: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(loop)
        task.add_done_callback(self._stop_if_crashed)
        return task

    def _stop_if_crashed(self, task: asyncio.Task[None]) -> None:
        """A worker with one loop dead would look alive and deliver nothing."""
        if not task.cancelled() and task.exception():
            self._crash = task.exception()
            self.stop()

    def _stop_as_too_old(self, error: psycopg.Error) -> None:
        if not self._stop.is_set():
            log.error("taking no more work: %s", describe(error))
            self._crash = error
            self.stop()

    async def _plan(self) -> bool:
        is_first, self._has_first_event = self._has_first_event, False
        began, cpu_before = monotonic(), process_time()
        if is_first:
            handled = await self._plan_and_claim()
        else:
            [(handled,)] = await call_with_filters(self._planning, "SELECT tidings.plan()")
            if handled:
                asyncio.get_running_loop().call_later(0.02, self._look_unless_told, began)
        if handled and handled >= STREAM:
            pause = began + SHORTEST_TURN_SECONDS - monotonic()
            if handled >= BACKLOG:
                self._planner.wake()
                # To plan far ahead of a busy sender gains nothing, and may take its core.
                if any(lane.has_backlog for lane in self._lanes.values()):
                    pause = max(pause, min(process_time() - cpu_before, LONGEST_YIELD_SECONDS))
            await asyncio.sleep(pause)
        return bool(handled)

    def _look_unless_told(self, since: float) -> None:
        """Notices do not reach us through a transaction pooler."""
        if self._heard_of_work_at < since:
            self._scout.wake()
            self._inbox_delivery.wake()

    async def _plan_and_claim(self) -> int | None:
        idle = {name: lane.shares.concurrency for name, lane in self._lanes.items() if lane.is_idle}
        asked_at = monotonic()
        turn, *claimed = await call_with_filters(
            self._planning,
            "SELECT handled, queue_group, (job).* FROM tidings.plan_and_claim(%s)",
            orjson.dumps(idle).decode(),
        )
        for name in idle:
            if rows := [row[1:] for row in claimed if row[1].startswith(f"{name} ")]:
                self._lanes[name].accept(rows, asked_at)
        handled: int | None = turn[0]
        return handled

    async def _deliver_to_inboxes(self) -> bool:
        if found := await self._inbox_writer.deliver_batch():
            self._inbox_delivery.wake()
        return found

    async def _find_work(self) -> bool:
        rows = await self._database.call("SELECT * FROM tidings.lanes()")
        for channel, lane, concurrency, has_work in rows:
            name = f"{channel} {lane}"
            if name not in self._lanes:
                self._lanes[name] = Lane(channel, lane, self._claiming, self._sender, self._settler)
                self._claimers.append(self._start(self._lanes[name].claim_until_stopped()))
            self._lanes[name].shares.concurrency = concurrency
            if has_work:
                self._lanes[name].wake()
        return any(has_work for *_, has_work in rows)

    async def _tick(self) -> bool:
        if has_more := await self._ticker.tick():
            self._ticking.wake()
        return has_more

    def _on_answer(self) -> None:
        for poller in (self._planner, self._scout, self._inbox_delivery):
            poller.wake_soon()

    def _on_notice(self, about: str) -> None:
        if about == "plan":
            self._has_first_event = True
            self._planner.wake()
            return
        self._heard_of_work_at = monotonic()
        if about == "file":
            self._inbox_delivery.wake()
        elif about == "question":
            self._answerer.wake()
        elif about in self._lanes:
            self._lanes[about].wake()
        else:
            self._scout.wake()

    def _fail_over(self, jobs: list[Job]) -> None:
        for job in jobs:
            if lane := self._lanes.get(f"{job.channel} {job.priority}"):
                lane.take_first(job)
            else:
                self._settler.report(Report.released(job))

    def _resume_lanes(self) -> None:
        for lane in self._lanes.values():
            lane.resume()
