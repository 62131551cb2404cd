"""Promotion goes out only as a campaign, and a campaign takes two people."""

import psycopg

from tidings.dev.demo.stage import Stage
from tidings.dev.sinks import Mail

TITLE = "A campaign for paying customers needs a second person's yes"


def play(stage: Stage) -> None:
    stage.run("""
        SELECT tidings.set_category('shop', 'offers', 'promotional', '{email}');
        SELECT tidings.set_event_type('shop', 'sale', 'offers', requires => '{percent}');
        SELECT tidings.set_template('shop', 'sale',
            '{"subject": "{{ percent }}% off this week", "body": "Come and look."}');
        SELECT tidings.set_attribute('shop', 'plan', 'text');
        SELECT tidings.set_recipient('shop', 'bob', attributes => '{"plan": "pro"}');
        SELECT tidings.create_campaign('shop', 'Spring', type => 'sale',
            segment => '{"attribute": "plan", "eq": "pro"}', variables => '{"percent": 20}');
        SELECT tidings.preview_campaign(1);
    """)
    refusal = None
    try:
        stage.run("SELECT tidings.confirm_campaign(1);")
    except psycopg.Error as error:
        refusal = error.sqlstate
        stage.show(f"ERROR: {error.diag.message_primary}", "red")
    stage.expect("its author cannot confirm it", refusal, "TD004")

    stage.run("SELECT tidings.set_operator('marketing', '{campaigns}');")
    with stage.connection.transaction():
        stage.run("""
            SELECT tidings.authenticate(token, 'campaigns')  -- as a request with that token would
            FROM tidings.create_operator_token('marketing');
            SELECT tidings.confirm_campaign(1);
        """)
    stage.outcomes("sale", 1)
    stage.expect(
        "only Bob, who is on the pro plan, got it",
        [(mail.to, mail.subject) for mail in stage.arrived() if isinstance(mail, Mail)],
        [("bob@example.com", "20% off this week")],
    )
