from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psycopg
import pytest

from tests.support.routing import SMS, add_mail, attempts, badges, order, outcomes, tries


def count_trips(hub):
    """From now on, the table `trip` gets a row for each id that is put on the queue."""
    hub.rows(
        "CREATE TABLE public.trip (id jsonb);"
        "CREATE FUNCTION public.count_trips() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " INSERT INTO public.trip SELECT jsonb_array_elements(NEW.message); RETURN NULL; END $$;"
        "CREATE TRIGGER count_trips AFTER INSERT ON tidings_pgmq.q_send"
        " FOR EACH ROW EXECUTE FUNCTION public.count_trips()"
    )


def test_left_out_the_daily_limit_is_1000_for_sms_and_none_for_email(shop):
    shop.add_provider("usual", "twilio_sms", SMS)
    shop.add_provider("boundless", "twilio_sms", SMS, daily_limit=None)
    limits = {row.name: row.daily_limit for row in shop.providers()}
    assert limits == {"mail": None, "usual": 1000, "boundless": None}


def test_the_quota_turns_over_at_the_hubs_midnight(shop):
    shop.set_hub("Asia/Kathmandu")
    add_mail(shop, "mail", daily_limit=2)
    order(shop, 5)
    shop.pretend()
    assert shop.log("due_at", status="waiting") == [
        datetime(2027, 1, day, 18, 15, tzinfo=UTC) for day in (4, 4, 5)
    ]
    assert badges(shop) == {"mail": "quota_exhausted"}
    shop.set_time("2027-01-04T18:14:59Z")
    assert shop.pretend() == []
    shop.advance(seconds=1)
    shop.pretend()
    assert shop.log("status") == ["sent"] * 4 + ["waiting"]
    assert tries(shop) == 0


def test_a_spent_provider_is_passed_over_on_record(shop):
    add_mail(shop, "mail", daily_limit=1)
    add_mail(shop, "backup")
    order(shop, 2)
    shop.pretend()
    assert attempts(shop, "provider", "result", "replaced", "detail") == [
        ("mail", "ok", None, None),
        ("mail", "skipped", None, 'quota_exhausted: "mail" has reached its daily limit of 1'),
        ("backup", "fallback_ok", "mail", None),
    ]
    assert shop.log("attempts") == [1, 1]


def test_a_failure_gives_its_place_to_one_that_waits(shop):
    add_mail(shop, "mail", daily_limit=1)
    order(shop, 3)
    shop.report(shop.claim_all(), "bad_message")
    shop.pretend()
    assert shop.log("reason") == ["bad_message", None, "quota_exhausted"]


def test_a_crashed_workers_places_come_back_and_are_counted_as_unknown(shop):
    add_mail(shop, "mail", daily_limit=2)
    order(shop, 3)
    assert len(shop.claim_all()) == 2
    shop.advance(seconds=31)
    shop.pretend()
    assert outcomes(shop) == {"mail": 2, "quota_exhausted": 1}
    [listed] = shop.providers()
    assert (listed.sent_today, listed.unknown_today) == (2, 2)


def test_a_limit_set_at_noon_counts_the_morning_and_raising_it_ends_the_wait(shop):
    order(shop, 2)
    shop.pretend()
    add_mail(shop, "mail", daily_limit=3)
    order(shop, 4)
    assert len(shop.pretend()) == 1
    add_mail(shop, "mail", daily_limit=4)
    assert len(shop.pretend()) == 1
    add_mail(shop, "backup")
    assert len(shop.pretend()) == 2


def test_claims_and_settlements_at_once_never_pass_a_limit(shop):
    add_mail(shop, "mail", daily_limit=23)
    add_mail(shop, "backup", rate_limit=31, rate_period="1 hour")
    order(shop, 200)
    shop.plan_all()
    claim_and_settle = (
        "SELECT jsonb_agg(jsonb_build_object('id', id, 'lease', lease, 'verdict', 'ok',"
        " 'subject', 'S'))::text FROM tidings.claim('email', 'express', 2)"
    )

    def work(_):
        with shop.connect(autocommit=True) as connection:
            for _ in range(20):
                [(reports,)] = connection.execute(claim_and_settle)
                connection.execute("SELECT tidings.settle(%s)", [reports or "[]"])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    shop.pretend()
    assert outcomes(shop) == {"mail": 23, "backup": 31, "provider_rate": 146}


def test_the_rate_holds_in_every_window_and_newcomers_wait_their_turn(shop):
    add_mail(shop, "mail", rate_limit=2, rate_period="10 s")
    order(shop)
    shop.pretend()
    shop.advance(seconds=6)
    order(shop, 3)
    sent = [[job.id for job in shop.pretend()]]
    order(shop)
    shop.plan()
    for seconds in (4, 5, 1, 4):
        shop.advance(seconds=seconds)
        sent.append([job.id for job in shop.pretend()])
    assert sent == [[2], [3], [], [4], [5]]


def test_a_slow_call_holds_its_place_until_a_period_after_it_ends(shop):
    add_mail(shop, "mail", rate_limit=1, rate_period="10 s")
    order(shop, 2)
    slow = shop.claim_all()
    shop.advance(seconds=11)
    assert shop.claim_all() == []
    shop.report(slow)
    shop.advance(seconds=8)
    assert not shop.pace()
    shop.advance(seconds=1)
    assert shop.pace() and shop.log("status") == ["sent", "waiting"]
    shop.advance(seconds=1)
    assert shop.pace() and shop.log("status") == ["sent", "queued"]


def test_a_job_that_was_given_back_unsent_uses_none_of_the_rate(shop):
    add_mail(shop, "mail", rate_limit=1, rate_period="1 hour")
    order(shop)
    shop.report(shop.claim_all(), "released")
    assert len(shop.pretend()) == 1


@pytest.mark.parametrize(
    ("limit", "step"), [({"rate_limit": 20}, {"seconds": 1}), ({"daily_limit": 20}, {"days": 1})]
)
def test_a_backlog_goes_through_the_queue_twice_however_long_it_waits(shop, limit, step):
    shop.set_event_type("shop", "order_shipped", "orders", expires_after="30 days")
    add_mail(shop, "mail", **limit)
    count_trips(shop)
    order(shop, 300)
    for _ in range(15):
        for _ in range(3):
            shop.tick()  # nobody is claiming
        assert len(shop.pretend()) == 20
        shop.advance(**step)
    assert 300 <= shop.value("SELECT count(*) FROM public.trip") <= 600
    shop.plan_all()
    assert shop.value("SELECT count(*) FROM tidings_private.waiting_line") == 0


def test_a_misconfigured_provider_does_not_use_up_the_tries_of_what_waits_for_another(shop):
    add_mail(shop, "backup", daily_limit=1)
    order(shop, 3)
    shop.report(shop.report(shop.claim_all(), "configuration"))
    shop.advance(hours=1)
    assert shop.pretend() == []
    assert (outcomes(shop), tries(shop)) == ({"backup": 1, "quota_exhausted": 2}, 0)
    shop.edit_provider("mail", {"settings": {"port": 2}})
    shop.pretend()
    assert outcomes(shop) == {"backup": 1, "mail": 2}


def test_a_passing_fault_is_retried_before_a_spent_backup_has_capacity(shop):
    add_mail(shop, "backup", daily_limit=1)
    order(shop, 2)
    shop.report(shop.report(shop.claim_all(), "network"))
    shop.advance(seconds=3)
    shop.pretend()
    assert outcomes(shop) == {"backup": 1, "mail": 1}


def test_what_waits_can_be_cancelled_or_expire(shop):
    add_mail(shop, "mail", rate_limit=1, rate_period="1 day")
    order(shop, 2)
    shop.send("shop", "order_shipped", ["bob"], {"order_id": 1}, expires_at="2027-01-04T13:00Z")
    order(shop)
    shop.pretend()
    shop.cancel_event("shop", shop.log("event_id")[1])
    shop.advance(days=1)
    shop.pretend()
    assert shop.log("reason") == [None, "cancelled", "expired", None]
    assert "provider_rate" in shop.log("detail")[2]


def test_a_senseless_limit_is_refused_by_name(shop):
    for limit in [
        {"daily_limit": 0},
        {"daily_limit": -(2**31)},
        {"daily_limit": 2.5},
        {"rate_limit": -1},
        {"cooldown": "0 s"},
    ]:
        with pytest.raises(psycopg.Error, match=next(iter(limit))):
            add_mail(shop, "mail", **limit)
