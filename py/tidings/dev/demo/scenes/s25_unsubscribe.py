"""One click in a mail client stops a category, and a scanner's visit does not."""

from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tidings.dev.demo.stage import Stage
from tidings.dev.sinks import Mail

TITLE = "Alice subscribes to tips, then leaves by the link in the email"

_TIPS = """
app: shop
categories:
  tips: {channels: [email], opt_in: true}
event_types:
  tip: {category: tips, template: {subject: "Tip of the day", body: "Warm the pot first."}}
"""
_SEND = "INSERT INTO tidings.event (app, type, recipients) VALUES ('shop', 'tip', '{alice}');"


def play(stage: Stage) -> None:
    stage.stack.apply(_TIPS)
    stage.run("SELECT tidings.subscribe('shop', 'alice', 'tips');")
    stage.run(_SEND)
    stage.outcomes("tip", 1)
    [mail] = [mail for mail in stage.arrived() if isinstance(mail, Mail)]
    link = urlsplit(mail.text.split()[-1])

    def subscriptions_after(method: str) -> int:
        stage.show(f"{method} the unsubscribe link", "cyan")
        with closing(HTTPConnection(link.netloc, timeout=30)) as server:
            server.request(method, link.path)
            server.getresponse()
        query = "SELECT FROM tidings.subscriptions('shop', 'alice', 'tips')"
        return stage.connection.execute(query).rowcount

    stage.expect("a mail scanner's visit changes nothing", subscriptions_after("GET"), 1)
    stage.expect("the click ends her subscription", subscriptions_after("POST"), 0)
    stage.run(_SEND)
    statuses = sorted(status for _, _, status, _, _ in stage.outcomes("tip", 2))
    stage.expect("the next tip is discarded", statuses, ["discarded", "sent"])
