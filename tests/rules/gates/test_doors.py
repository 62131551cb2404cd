import json

import pytest
from click.testing import CliRunner

from tidings.cli import main

CONFIGURATION = """
app: shop
hub:
  rate_limit: {max: 1000, per: 1m}
rate_limit: {max: 100, per: 1m}
quiet_hours: {starts: 22:00, ends: 07:00}
filters:
  no_tests: is_test
categories:
  alerts: {class: operational, channels: [email], throttle: 30m, fold: 5m}
event_types:
  alert:
    category: alerts
    throttle: once
    rate_limit: {max: 10, per: 1h, action: discard}
    last_check: public.is_test
"""


@pytest.fixture
def configured(ops, apply_yaml):
    ops.rows(
        "CREATE FUNCTION public.is_test(e tidings.event) RETURNS text"
        " LANGUAGE sql AS $$ SELECT e.data ->> 'test' $$"
    )
    apply_yaml(CONFIGURATION)
    return ops


def test_apply_sets_every_gate_and_a_removed_key_resets(configured, apply_yaml, api):
    client = api.as_app("shop", "config")

    def listed(what, *names):
        items = client.get(f"/apps/shop/{what}").json["items"]
        return [tuple(item[name] for name in names) for item in items]

    assert listed("throttles", "throttle") == [("PT30M",), ("once",)]
    assert listed("folding", "category") == [("alerts",)]
    assert listed("rate-limits", "max", "action") == [(100, "hold"), (10, "discard")]
    assert listed("filters", "kind") == [("filter",), ("last_check",)]
    assert client.get("/apps/shop/quiet-hours").json["starts"] == "22:00:00"
    assert configured.rate_limits()[0].max == 1000
    assert apply_yaml(CONFIGURATION).changes == []

    apply_yaml("app: shop\ncategories: [alerts]\nevent_types: {alert: {category: alerts}}")
    assert listed("throttles") == listed("folding") == []
    assert (len(listed("rate-limits")), len(listed("filters"))) == (1, 1)
    apply_yaml("app: shop\nrate_limit: {max: null}\nquiet_hours: {starts: null}")
    assert listed("rate-limits") == configured.quiet_hours("shop") == []


def test_http_mutes_explains_and_tells_why(ops, api):
    client = api.as_app("shop", "config", "query", "trigger")
    event = {"type": "alert", "recipients": ["alice"]}
    assert client.put("/apps/shop/mute", json={"action": "discard"}).status_code == 204
    [explained] = client.post("/apps/shop/explain", json=event).json["items"]
    sent = client.post("/apps/shop/events", json=event).json["id"]
    ops.plan_all()
    [told] = client.get(f"/apps/shop/events/{sent}/why?recipient=alice").json["items"]
    assert explained["reason"] == told["reason"] == "muted"
    assert client.delete("/apps/shop/mute").status_code == 204
    assert client.get("/apps/shop/mutes").json["items"] == []
    assert api.as_operator("manage").get("/books").json["items"] == []


def test_the_commands_mute_explain_and_tell_why(ops, login):
    runner = CliRunner(env={"TIDINGS_DATABASE_URL": login("tidings_admin")})

    def run(*arguments):
        result = runner.invoke(main, arguments)
        assert result.exit_code == 0, result.output
        return result.stdout

    ops.set_app_quiet_hours("shop", "22:00", "07:00")
    night = run("explain", "alert", "alice", "--app", "shop", "--at", "2027-01-04T23:00Z")
    assert "quiet_hours" in night and "2027-01-05 07:00Z" in night
    assert "hold" in run("mute", "on", "--app", "shop")
    [told] = json.loads(run("why", str(ops.alert()), "alice", "--json"))
    assert (told["status"], told["reason"]) == ("waiting", "muted")
    assert run("mute", "off", "--app", "shop") == "Nothing is muted.\n"
