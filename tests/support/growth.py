"""Hubs of a given size, and the work that they do, counted and not timed."""

from contextlib import contextmanager
from types import SimpleNamespace

from flask import g

from tests.support.pager import Pager

CONSOLE_PAGES = (
    *("/", "/search", "/events", "/explain", "/escalations", "/providers", "/templates"),
    *("/recipients", "/campaigns", "/tokens", "/audit", "/mute"),
)
UNSETTLED = "SELECT count(*) FROM tidings_private.notification WHERE settled_at IS NULL"
_READ_SO_FAR = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_fetched(oid))
    FROM pg_class WHERE relnamespace::regnamespace::text LIKE 'tidings%'"""


@contextmanager
def counting(hub):
    """One transaction. Afterwards, `rows` is how many rows and index entries it read."""
    work = SimpleNamespace()
    with hub.connection.transaction():
        before = hub.value(_READ_SO_FAR)
        yield work
        work.rows = int(hub.value(_READ_SO_FAR) - before)


def add_codes(hub):
    hub.set_category("shop", "login", "transactional", ["email"])
    hub.set_event_type("shop", "code", "login", secrets=["code"])


def send_codes(hub, count):
    """To addresses that all have one mask."""
    hub.rows(
        "INSERT INTO tidings.event (app, type, recipients, data)"
        " SELECT 'shop', 'code', ARRAY['email:u' || n || '@example.com'], '{\"code\": 1}'"
        " FROM generate_series(1, %s::int) n",
        count,
    )


def add_old_codes(hub, count):
    """History, written directly, under the mask of those of `send_codes`."""
    hub.rows(
        "INSERT INTO tidings_private.notification (event_id, app, type, category, class, lane,"
        " recipient, channel, address, relation, status, reason, created_at, due_at, expires_at,"
        " settled_at)"
        " SELECT -n, 'shop', 'code', 'login', 'transactional', 'express', 'email:u***@example.com',"
        " 'email', 'used' || n || '@example.com', 'address', 'discarded', 'expired', t, t, t, t"
        " FROM generate_series(1, %s::int) n, tidings_private.clock() t",
        count,
    )


def start_escalations(hub, count):
    """Each has sent its first step, and is due for the second. The hub's clock must be stopped."""
    pager = Pager(hub)
    pager.responder("ann", "telegram", "sms")
    hub.rows(
        "INSERT INTO tidings.event (app, type, recipients)"
        " SELECT 'shop', 'disk_full', '{ann}' FROM generate_series(1, %s::int)",
        count,
    )
    hub.pretend()
    hub.advance(minutes=15)


def climb(hub):
    while hub.tick("tick_15_climb_chains"):
        pass


def add_apps(hub, first, last, types=5):
    """Each has a token, and urgent event types with a template and a responder."""
    hub.rows(
        f"""DO $$ DECLARE app text; BEGIN FOR n IN {first}..{last} LOOP
            app := 'app' || n;
            PERFORM tidings.set_app(app), tidings.create_token(app, '{{trigger}}');
            PERFORM tidings.set_category(app, 'alerts', 'operational', '{{email}}', 'urgent');
            PERFORM tidings.set_contact(app, 'ann', 'email', app || '@example.com');
            PERFORM tidings.set_event_type(app, 't' || k, 'alerts', recipients => '{{ann}}'),
                    tidings.set_template(app, 't' || k, '{{"subject": "Alert", "body": "Look."}}')
            FROM generate_series(1, {types}) k;
        END LOOP; END $$"""
    )


def signed_in(hub, app):
    """A test client of the Flask application, with an operator's session."""
    hub.set_operator("ada", ["manage"])
    client, link = app.test_client(), hub.create_sign_in_link("ada")
    with client:
        client.get(link)
        token = g.csrf
    client.post(link, data={"csrf": token})
    return client
