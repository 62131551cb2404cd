"""A provider that is down costs an attempt, not the message."""

from tidings.dev.demo.stage import Stage
from tidings.dev.ports import free_port

TITLE = "The first mail server is down, so the second takes over"


def play(stage: Stage) -> None:
    stage.run(f"""
        SELECT tidings.set_event_type('shop', 'refund_paid', 'orders');
        SELECT tidings.set_provider('down', 'smtp', priority => 0, settings =>
            '{{"host": "127.0.0.1", "port": {free_port()}, "from": "shop@example.com"}}');
        INSERT INTO tidings.event (app, type, recipients) VALUES ('shop', 'refund_paid', '{{bob}}');
    """)

    stage.outcomes("refund_paid", 1)
    stage.arrived()
    attempts = stage.connection.execute(
        "SELECT a.result FROM tidings.attempt_log a"
        " JOIN tidings.notification_log n ON n.id = a.notification_id"
        " WHERE n.type = 'refund_paid' ORDER BY a.id"
    )
    stage.expect(
        "one attempt failed and the next was a fallback",
        [result for (result,) in attempts],
        ["failed", "fallback_ok"],
    )
    stage.run("SELECT tidings.disable_provider('down');")
