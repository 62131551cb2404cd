"""An event commits or rolls back with the work that caused it."""

import json

from tidings.dev.demo.stage import Stage
from tidings.dev.sinks import Mail, Webhook

TITLE = "One order rolls back and one commits"

_ORDER = """
    BEGIN;
    INSERT INTO orders VALUES ({number}, 'alice');
    INSERT INTO tidings.event (app, type, recipients, data)
    VALUES ('shop', 'order_shipped', '{{alice}}', '{{"order_id": {number}}}');
    {ending};
"""


def play(stage: Stage) -> None:
    stage.connection.execute("CREATE TABLE orders (id integer PRIMARY KEY, customer text)")
    stage.run(_ORDER.format(number=1001, ending="ROLLBACK"))
    stage.console.print()
    stage.run(_ORDER.format(number=1002, ending="COMMIT"))

    outcomes = stage.outcomes("order_shipped", 2)
    arrivals = stage.arrived()
    stage.expect(
        "order 1002 arrived as one email",
        [(mail.to, mail.subject) for mail in arrivals if isinstance(mail, Mail)],
        [("alice@example.com", "Order 1002 shipped")],
    )
    stage.expect(
        "order 1002 arrived as one webhook, correctly signed",
        [
            (json.loads(hook.body)["data"]["order_id"], hook.signature_is_valid)
            for hook in arrivals
            if isinstance(hook, Webhook)
        ],
        [(1002, True)],
    )
    stage.expect(
        "order 1001 left nothing in the log",
        {subject for *_, subject in outcomes},
        {"Order 1002 shipped"},
    )
