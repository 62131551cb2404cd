"""A loop fires the same event 20,000 times."""

from tidings.dev.demo.stage import Stage
from tidings.dev.sinks import Mail

TITLE = "A broken job reports the same fault 20,000 times"
EVENTS = 20_000


def play(stage: Stage) -> None:
    stage.run("""
        SELECT tidings.set_category('shop', 'faults', channels => '{email}');
        SELECT tidings.set_folding('shop', 'faults', '5 minutes');
        SELECT tidings.set_event_type('shop', 'import_failed', 'faults');
        SELECT tidings.set_template('shop', 'import_failed',
            '{"subject": "The {{ job }} import failed", "body": "See its log."}');
    """)
    stage.run(f"""
        INSERT INTO tidings.event (app, type, recipients, data)
        SELECT 'shop', 'import_failed', '{{alice}}', '{{"job": "stock"}}'
        FROM generate_series(1, {EVENTS});
    """)

    pending = "SELECT FROM tidings.event WHERE type = 'import_failed' AND status = 'pending'"
    stage.stack.wait_until(
        lambda: (
            not stage.connection.execute(f"{pending} LIMIT 1").rowcount and bool(stage.arrivals)
        ),
        "the storm to be planned",
    )
    stage.run("SELECT tidings.set_folding('shop', 'faults', NULL);  -- ends the window early")

    counts = """
        SELECT count(*) FILTER (WHERE e.status = 'planned' AND e.repeats IS NULL),
               count(*) FILTER (WHERE e.reason = 'folded'), coalesce(sum(e.repeats), 0)
        FROM tidings.event e WHERE e.type = 'import_failed'
    """
    stage.stack.wait_until(
        lambda: any("\N{MULTIPLICATION SIGN}" in str(arrival) for arrival in stage.arrivals),
        "the summary",
    )
    stage.expect(
        "Alice got it once, and then one summary with the count",
        sorted(mail.subject for mail in stage.arrived() if isinstance(mail, Mail)),
        ["The stock import failed", f"The stock import failed (\N{MULTIPLICATION SIGN}{EVENTS})"],
    )
    stage.expect(
        "every repeat is on record as folded",
        stage.connection.execute(counts).fetchone(),
        (1, EVENTS - 1, EVENTS),
    )
