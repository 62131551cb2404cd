"""Campaigns over HTTP, on the command line and in an applied file."""

import csv
import io

import psycopg
import pytest
from click.testing import CliRunner

from tests.support.campaigns import send_campaign
from tests.support.hub import eventually
from tidings.admin import campaigns
from tidings.cli import main


def test_two_operators_send_a_campaign_over_http(offers, api, apply_yaml):
    apply_yaml("app: shop\ncampaigns_per_week: 1\nattributes: {plan: text}")
    assert offers.campaign_limits("shop") == [(1, None)]
    offers.set_recipient("shop", "bob", attributes={"plan": "pro"})
    author, second = api.as_operator("campaigns"), api.as_operator("campaigns")
    draft = {"name": "Spring", "type": "sale", "segment": "plan = lower('PRO')"}
    reply = author.post("/apps/shop/campaigns", json=draft)
    assert reply.status_code == 422 and "line 1, column 8" in reply.json["detail"]
    reply = author.post("/apps/shop/campaigns", json=draft | {"segment": {}})
    path = f"/campaigns/{reply.json['id']}"
    assert author.patch(path, json={"segment": "plan = 'pro'"}).status_code == 204
    assert second.get(path).json["segment"] == {"attribute": "plan", "eq": "pro"}
    [sample] = author.post(f"{path}/preview").json["samples"]
    assert (sample["recipient"], sample["subject"]) == ("bob", "Sale")
    assert sample["body"].startswith("For bob.")
    assert author.post(f"{path}/confirm").status_code == 403
    for step in ("confirm", "pause", "resume"):
        assert second.post(f"{path}/{step}").status_code == 204
    offers.pretend()
    assert second.post(f"{path}/cancel").status_code == 409
    assert second.post(f"{path}/retry").json == {"retried": 0}
    [row] = second.get(f"{path}/report").json["items"]
    assert (row["recipient"], row["status"]) == ("bob", "sent")
    [listed] = api.as_app("shop", "query").get("/apps/shop/campaigns").json["items"]
    assert (listed["status"], listed["real_count"]) == ("finished", 1)


def test_no_cell_of_the_report_can_run_as_a_formula(offers, api, monkeypatch):
    monkeypatch.setattr(campaigns, "_REPORT_PAGE", 2)
    for name in ("=1+1", "+1", "-1", "@SUM(A1)", " =1", "a;=1", 'é,"b"'):
        offers.set_contact("shop", name, "email", "=x@example.com")
    campaign = send_campaign(offers)
    offers.report(offers.claim_all(), subject="\t=cmd\n@x")
    viewer = api.as_operator("view")
    rows = list(csv.DictReader(io.StringIO(viewer.get(f"/campaigns/{campaign}/report.csv").text)))
    expected = ["alice", "bob", "'=1+1", "'+1", "'-1", "'@SUM(A1)", "' =1", "a;'=1", 'é,"b"']
    assert [row["recipient"] for row in rows] == expected
    assert (rows[2]["subject"], rows[2]["address"]) == ("'\t'=cmd\n'@x", "'=***@example.com")
    assert viewer.get("/campaigns/404/report.csv").status_code == 404


def test_the_command_line_sends_one_through_a_real_worker(offers, login, webhook_receiver):
    offers.set_category("shop", "offers", "promotional", ["webhook"])
    offers.add_provider("hook", "webhook", webhook_receiver.config)
    offers.set_contact("shop", "alice", "webhook", webhook_receiver.url)
    offers.set_operator("second", ["campaigns"])
    [(_, token)] = offers.rows("SELECT id, token FROM tidings.create_operator_token('second')")
    author = login("tidings_admin")

    def run(*arguments, url=author, exit_code=0):
        result = CliRunner(env={"TIDINGS_DATABASE_URL": url}).invoke(main, ["campaign", *arguments])
        assert result.exit_code == exit_code, result.output
        return result.output

    offers.rows("""
        CREATE VIEW public.regulars AS SELECT unnest('{alice,bob}'::text[]) AS recipient;
        GRANT SELECT ON public.regulars TO tidings_watcher""")
    offers.set_audience("shop", "regulars", "public.regulars")
    where = ("--where", "in_audience('regulars') AND NOT in_platform('ios')")
    assert run("create", "Spring", "--app", "shop", "--type", "sale", *where) == "1\n"
    assert "is draft" in run("edit", "1", "--channel", "webhook", "--clear", "send_at")
    preview = run("preview", "1")
    assert "reach 1 of 2" in preview and "no_contact, such as bob" in preview
    assert "another person" in run("confirm", "1", exit_code=1)
    run("--token", token, "confirm", "1", url=offers.url)
    offers.start_worker(url=login("tidings_worker"))
    eventually(lambda: "finished" in run("list", "--app", "shop"))
    assert "100%" in run("watch", "1") and "operator:second" in run("show", "1")
    assert '"alice","webhook"' in run("report", "1")
    assert offers.log("body", status="sent") == ["For alice."]


def test_watching_ends_with_the_error_that_paused_it(offers):
    campaign = send_campaign(offers)
    offers.set_event_type("shop", "sale", "offers", requires=["code"])
    offers.plan_all()
    runner = CliRunner(env={"TIDINGS_DATABASE_URL": offers.url})
    result = runner.invoke(main, ["campaign", "watch", str(campaign)])
    assert result.exit_code == 1 and 'variables lacks "code"' in result.output
    with pytest.raises(psycopg.Error, match='variables lacks "code"'):
        offers.resume_campaign(campaign)
