"""The tick as a worker runs it."""

from tests.support.hub import eventually

STEP = """CREATE FUNCTION tidings_private.{}(at timestamptz) RETURNS boolean LANGUAGE plpgsql
          AS $$ BEGIN {}; RETURN false; END $$"""


def test_an_idle_hub_ticks_in_one_call_and_a_step_that_writes_ends_it(shop):
    shop.plan_all()
    assert shop.tick_after("") == []
    shop.rows(STEP.format("tick_01_write", "UPDATE tidings_private.hub SET max_tries = 3"))
    assert shop.tick_after("") == [("tick_01_write", False, None)]
    assert [row.step for row in shop.tick_after("tick_01_write")] == ["tick_72_number_audit"]


def test_a_broken_step_stops_no_other_and_shows_in_health(shop, webhook_receiver):
    shop.add_provider("hook", "webhook", webhook_receiver.config)
    shop.set_contact("shop", "erp", "webhook", webhook_receiver.url)
    shop.send("shop", "order_shipped", ["erp"], {"order_id": 1}, send_at="2027-01-04 12:01Z")
    shop.plan_all()
    shop.rows(STEP.format("tick_01_broken", "PERFORM 1 / 0"))
    shop.advance(minutes=1)
    shop.start_worker()
    webhook_receiver.wait_for(1)
    eventually(lambda: "tick_01_broken" in str(shop.rows("SELECT * FROM tidings.health")))
