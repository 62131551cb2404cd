"""Whoever is not told still gets a row, with the reason."""

from tidings.dev.demo.stage import Stage
from tidings.dev.sinks import Mail

TITLE = "Bob has turned news off, and the shop has never heard of Carol"


def play(stage: Stage) -> None:
    stage.run("SELECT tidings.set_preference('shop', 'bob', 'news', 'email', 'off');")
    stage.run("""
        INSERT INTO tidings.event (app, type, recipients, data)
        VALUES ('shop', 'newsletter', '{alice,bob,carol}', '{"headline": "New this week"}');
    """)

    outcomes = stage.outcomes("newsletter", 3)
    stage.expect(
        "only Alice got the newsletter",
        [mail.to for mail in stage.arrived() if isinstance(mail, Mail)],
        ["alice@example.com"],
    )
    stage.expect(
        "the other two are on record as discarded, each with its reason",
        [(recipient, status) for recipient, _, status, reason, _ in outcomes if reason],
        [("bob", "discarded"), ("carol", "discarded")],
    )
