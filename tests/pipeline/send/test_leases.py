"""Only the holder of the current lease can settle, and no crash loses a message."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support.hub import Hub


def test_a_lost_lease_goes_again_under_the_same_id_and_the_late_report_is_ignored(shop):
    shop.set_hub(max_tries=1)
    shop.send("shop", "update", ["alice"])
    [frozen] = shop.claim_all()
    shop.advance(seconds=31)
    [second] = shop.claim_all()
    shop.report([frozen], "bad_message", detail="too late")
    assert shop.log("status") == ["queued"]
    shop.report([second])

    assert second.message_id == frozen.message_id
    assert shop.log("status", "attempts") == [("sent", 2)]
    attempts = shop.rows("SELECT result, outcome_unknown FROM tidings.attempt_log ORDER BY id")
    assert attempts == [("failed", True), ("ok", False)]


def test_an_extended_lease_is_not_taken_away(shop):
    shop.send("shop", "update", ["alice"])
    [job] = shop.claim_all()
    for _ in range(3):
        shop.advance(seconds=20)
        shop.extend_leases([job.lease])
        assert shop.claim_all() == []
    shop.report([job])
    assert shop.log("status", "attempts") == [("sent", 1)]


def test_a_report_sent_twice_counts_once(shop):
    shop.send("shop", "update", ["alice"])
    [job] = shop.claim_all()
    shop.report([job, job])
    shop.report([job])
    assert shop.value("SELECT count(*) FROM tidings.attempt_log") == 1


def test_a_job_given_back_leaves_no_attempt(shop):
    shop.send("shop", "update", ["alice"])
    shop.report(shop.claim_all(), "released")
    shop.pretend()
    assert shop.log("status", "attempts") == [("sent", 1)]


def test_racing_workers_never_hold_the_same_notification(shop):
    shop.rows("SELECT tidings.send('shop', 'update', '{alice}') FROM generate_series(1, 300)")
    shop.plan_all()
    shop.rows("UPDATE tidings_private.notification SET due_at = due_at")  # each is queued twice

    def claim(_):
        worker, ids = Hub(shop.url), []
        while any(lane.has_work for lane in worker.lanes()):
            ids += [job.id for job in worker.claim("email", "standard", 37)]
        worker.close()
        return ids

    with ThreadPoolExecutor(4) as pool:
        claimed = [each for ids in pool.map(claim, range(4)) for each in ids]
    assert sorted(claimed) == shop.log("id")


def test_a_stage_refuses_a_snapshot_that_would_hide_other_workers(shop):
    with shop.connect() as connection, pytest.raises(psycopg.Error, match="READ COMMITTED"):
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        connection.execute("SELECT tidings.plan()")


@pytest.mark.parametrize(("verdict", "status"), [("ok", "sent"), ("deferred", "discarded")])
def test_an_open_withdrawal_holds_up_only_its_own_report(shop, verdict, status):
    shop.send("shop", "update", ["alice"])
    shop.send("shop", "update", ["bob"])
    held, free = shop.claim_all()
    shop.rows("SET lock_timeout = '5s'")
    with shop.connect() as app:
        app.execute("SELECT tidings_private.withdraw(ARRAY[%s::bigint], 'cancelled')", [held.id])
        shop.report([held], verdict)
        shop.report([free])
        shop.advance(seconds=31)
        assert shop.claim_all() == []
        assert shop.log("status", "attempts") == [("queued", 0), ("sent", 1)]
    assert shop.claim_all() == []
    assert shop.log("status", "attempts") == [(status, 1), ("sent", 1)]
    assert shop.check_books() == []


def test_an_open_withdrawal_holds_up_no_other_lost_lease(shop):
    shop.send("shop", "update", ["alice"])
    shop.send("shop", "update", ["bob"])
    held, free = shop.claim_all()
    shop.rows("SET lock_timeout = '5s'")
    with shop.connect() as app:
        app.execute("SELECT tidings_private.withdraw(ARRAY[%s::bigint], 'cancelled')", [held.id])
        shop.advance(seconds=31)
        assert [job.id for job in shop.claim_all()] == [free.id]
    assert shop.claim_all() == []
    assert shop.log("status") == ["discarded", "queued"]


def test_an_open_erasure_holds_up_no_report_and_none_outlives_it(shop):
    shop.send("shop", "update", ["alice"])
    jobs = shop.claim_all()
    shop.rows("SET lock_timeout = '5s'")
    with shop.connect() as app:
        app.execute("SELECT tidings.erase_recipient('shop', 'alice')")
        shop.report(jobs)
    shop.tick()
    assert shop.rows("SELECT * FROM tidings_private.parked_report") == shop.log() == []
