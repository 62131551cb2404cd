"""Campaigns, hooks, watches and the client's spool."""

from tests.support.http_server import unused_port
from tests.system.upgrade.timeline import At, story

SPOOL = """
from tidings.client import Client, Reporter
client = Client({app!r}, {url!r}, {token!r}, retries=0)
reporter = Reporter(client, spool={folder!r}, exit_timeout=1)
for title in {titles!r}:
    reporter.send("note", ["ana"], dict(title=title))
reporter.flush({wait})
reporter.close()
print(reporter.counts.spooled, reporter.counts.sent)
"""


def start_campaign(app, segment, **options):
    app.add_type("sale", "offers", "promotional")
    app.set_campaign_limits(1, 1)
    campaign = app.create_campaign("Sale", "sale", segment, {"title": "Sale"}, **options)
    app.hub.preview_campaign(campaign)
    confirm(app, campaign)
    return campaign


def confirm(app, campaign, status=204):
    app.hub.set_operator("approver", ["view", "campaigns"])
    [(_, token)] = app.hub.create_operator_token("approver")
    app.visit("POST", f"/api/v1/campaigns/{campaign}/confirm", token, status)


def progress(app, campaign):
    [row] = app.hub.campaign(campaign)
    return row.status, row.sent


@story(since="1171a27")
def running_campaign(app):
    app.set_attribute("plan", "text")
    people = ["ana", "bob", "cy"]
    for name in people:
        app.set_contact(name, "email", app.address(name))
        app.set_recipient(name, attributes={"plan": "pro"})
    yield At.EARLIER
    campaign = start_campaign(app, {"attribute": "plan", "eq": "pro"}, rate_per_minute=1)
    yield At.AT_ONCE
    assert progress(app, campaign) == ("running", 1)
    another = app.create_campaign("Another", "sale", {}, {"title": "Another"})
    app.hub.preview_campaign(another)
    confirm(app, another, status=409)  # the week's one place is taken
    yield At.A_MINUTE_ON
    assert progress(app, campaign) == ("running", 2)
    yield At.AN_HOUR_ON
    assert progress(app, campaign) == ("finished", 3)
    assert [app.subjects(name) for name in people] == [["Sale"]] * 3


@story(since="1171a27")
def campaign_reading_its_view(app):
    app.hub.rows("""
        CREATE VIEW store.regulars AS SELECT 'bob' AS recipient;
        GRANT SELECT ON store.regulars TO tidings_watcher""")
    app.set_audience("regulars", "store.regulars")
    yield At.QUEUED
    campaign = start_campaign(app, {"audience": "regulars"})
    yield At.PENDING
    assert app.hub.read_campaign_views()
    yield At.TEN_MINUTES_ON
    assert progress(app, campaign) == ("finished", 1)
    assert (app.subjects(), app.subjects("bob")) == ([], ["Sale"])


@story(since="1171a27")
def table_hook(app):
    app.hub.rows("CREATE TABLE store.orders (title text PRIMARY KEY, customer text, status text)")
    shipped = {"attribute": "status", "eq": "shipped"}
    operations = ["insert", "update"]
    app.attach_hook("shipped", "store.orders", "note", "customer", ["title"], operations, shipped)
    yield At.PENDING
    app.hub.rows("""
        INSERT INTO store.orders
        VALUES ('Before', 'ana', 'shipped'), ('After', 'ana', 'paid'), ('Fault', NULL, 'shipped')
    """)
    yield At.UPGRADED
    app.hub.rows("UPDATE store.orders SET status = 'shipped'")
    yield At.AT_ONCE
    assert app.subjects() == ["After", "Before"]
    assert [fault.key for fault in app.hook_faults()] == [{"title": "Fault"}]
    app.detach_hook("shipped")
    assert (
        app.hub.rows("SELECT tgname FROM pg_trigger WHERE tgrelid = 'store.orders'::regclass") == []
    )


@story(since="1171a27")
def watch(app):
    app.hub.rows("""
        CREATE TABLE store.account AS SELECT 'ana' AS recipient, 'Low balance' AS title;
        CREATE VIEW store.low_balance AS TABLE store.account;
        GRANT SELECT ON store.low_balance TO tidings_watcher""")
    yield At.EARLIER
    app.set_watch("low", "store.low_balance", "note")
    yield At.UPGRADED
    assert app.subjects() == ["Low balance"]
    app.hub.rows("INSERT INTO store.account VALUES ('bob', 'Low balance')")
    yield At.TEN_MINUTES_ON
    assert app.subjects() == app.subjects("bob") == ["Low balance"]


@story(since="1171a27")
def spool(app):
    [(_, token)] = app.create_token(["trigger"])
    settings = {"app": app.name, "token": token, "folder": str(app.world.folder / "spool")}
    with unused_port() as closed:
        away = f"http://127.0.0.1:{closed.getsockname()[1]}"
        code = SPOOL.format(url=away, titles=["One", "Two"], wait=0, **settings)
        assert app.world.code.python(code) == "2 0"
    yield At.UPGRADED
    code = SPOOL.format(url=app.world.address, titles=["Three"], wait=60, **settings)
    assert app.world.code.python(code) == "0 3"
    yield At.AT_ONCE
    assert [mail.message["Subject"] for mail in app.mails()] == ["One", "Two", "Three"]
