"""An alert climbs until someone acknowledges it."""

import http.client
import json
from contextlib import closing
from urllib.parse import urlsplit

from tidings.dev.demo.stage import Stage
from tidings.dev.sinks import Mail, Webhook

TITLE = "An outage escalates, and Alice acknowledges it before Bob is woken"

CONFIGURATION = """\
app: shop
categories:
  outages:
    urgency: critical
    escalation:
      steps:
        - {channel: email, wait: 2s}
        - {channel: webhook, wait: 15m}
        - {channel: email, recipients: [bob]}
event_types:
  checkout_down:
    category: outages
    channels: [email, webhook]
    template: {subject: "Checkout is down", body: "Nobody can pay."}
"""


def play(stage: Stage) -> None:
    stage.show(CONFIGURATION, "cyan")
    stage.stack.apply(CONFIGURATION)
    stage.run("SELECT tidings.send('shop', 'checkout_down', '{alice}');")
    stage.stack.wait_until(lambda: len(stage.arrivals) >= 2, "the second step")
    arrivals = stage.arrived()
    stage.expect(
        "Alice let the email wait, so the webhook followed",
        [type(arrival) for arrival in arrivals],
        [Mail, Webhook],
    )

    [link] = [json.loads(a.body)["acknowledge_url"] for a in arrivals if isinstance(a, Webhook)]
    stage.show(f"POST {link}", "cyan")
    url = urlsplit(link)
    with closing(http.client.HTTPConnection(url.netloc, timeout=30)) as browser:
        browser.request("POST", url.path)
        browser.getresponse().read()

    outcomes = stage.outcomes("checkout_down", 4)
    stage.expect(
        "the third step was cancelled",
        [(recipient, reason) for recipient, _, _, reason, _ in outcomes if reason],
        [("alice", "acknowledged"), ("bob", "acknowledged")],
    )
    query = "SELECT acknowledged_by, step FROM tidings.escalation_log WHERE type = 'checkout_down'"
    stage.expect(
        "the record says that Alice acknowledged at step 2",
        stage.connection.execute(query).fetchall(),
        [("alice", 2)],
    )
