"""Many apps and URLs, and their waiting lines."""

from tests.support.routing import add_mail
from tests.support.webhook_receiver import WEBHOOK_SECRET


def add_apps(hub, count, channel="email", first=1):
    """Apps a1, a2…, each with the event type `note` and the recipient `ana`."""
    names = [f"a{number}" for number in range(first, count + 1)]
    hub.rows(
        "SELECT tidings.set_app(a), tidings.set_category(a, 'notes', 'operational', ARRAY[%s]),"
        " tidings.set_event_type(a, 'note', 'notes'),"
        " tidings.set_contact(a, 'ana', 'email', 'ana@example.com') FROM unnest(%s::text[]) a",
        channel,
        names,
    )
    return names


def add_urls(hub, app, count, first=1):
    """Recipients whose webhooks share one host."""
    names = [f"u{number}" for number in range(first, count + 1)]
    hub.rows(
        "SELECT tidings.set_contact(app, name, 'webhook',"
        " concat('https://one.example/', app, '/', name))"
        " FROM unnest(ARRAY[%s]) app, unnest(%s::text[]) name",
        app,
        names,
    )
    return names


def tell(hub, app, recipients, priority=None):
    """One event for each recipient."""
    hub.rows(
        "INSERT INTO tidings.event (app, type, recipients, priority)"
        " SELECT %s, 'note', ARRAY[name], %s FROM unnest(%s::text[]) name",
        app,
        priority,
        recipients,
    )


def wait_on_quota(hub, count):
    """Adds apps until `count` of them wait for a quota, which a1 has spent."""
    add_mail(hub, "mail", daily_limit=1)
    tell(hub, "a1", ["ana"])
    hub.pretend()
    known = len(set(hub.log("app")))
    for app in add_apps(hub, count, first=known + 1):
        tell(hub, app, ["ana"])
    hub.pretend()
    hub.plan_all()  # each new line is looked at once


def wait_on_urls(hub, count):
    """Adds URLs to a1 until `count` of them have asked for a pause, and have a message waiting."""
    hub.add_provider("hook", "webhook", {"secret": WEBHOOK_SECRET}, breaker_failures=1000)
    hub.set_category("a1", "notes", "operational", ["webhook"])
    known = len(set(hub.log("recipient", channel="webhook")))
    names = add_urls(hub, "a1", count, first=known + 1)
    for _ in range(2):
        tell(hub, "a1", names)
        hub.pretend("deferred", retry_after=3600)
    hub.plan_all()


def pages_read(hub, query):
    """The buffers that the query touches, once its plans are made."""
    for _ in range(7):
        [(plan,)] = hub.rows(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}")
    return plan[0]["Plan"]["Shared Hit Blocks"] + plan[0]["Plan"]["Shared Read Blocks"]
