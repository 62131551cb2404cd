import json
import os
import re
import shutil
import subprocess
from datetime import UTC, datetime
from functools import partial
from urllib.request import Request, urlopen

import pytest

from tests.support.hub import eventually

HOOK = "/api/v1/apps/shop/alertmanager/update?recipients=alice"
LABELS = {"alertname": "DiskFull", "severity": "warning", "host": "db1"}


@pytest.fixture
def alertmanager(shop, api, live_server, tmp_path):
    """Posts an alert to a real Alertmanager, whose only receiver is the hub."""
    if not shutil.which("prometheus-alertmanager") and not os.environ.get("CI"):
        pytest.skip("prometheus-alertmanager is not installed")
    token = api.sql("create_token", app="shop", scopes=["trigger"])["token"]
    webhook = {"url": live_server + HOOK, "http_config": {"authorization": {"credentials": token}}}
    pace = {"group_wait": "0s", "group_interval": "100ms", "repeat_interval": "100ms"}
    receivers = [{"name": "tidings", "webhook_configs": [webhook]}]
    config = tmp_path / "alertmanager.yml"
    config.write_text(json.dumps({"route": {"receiver": "tidings"} | pace, "receivers": receivers}))

    def post(address, alert):
        body, headers = json.dumps([alert]).encode(), {"Content-Type": "application/json"}
        return urlopen(Request(f"http://{address}/api/v2/alerts", body, headers)).close()

    with subprocess.Popen(
        [
            "prometheus-alertmanager",
            f"--config.file={config}",
            f"--storage.path={tmp_path}",
            "--web.listen-address=127.0.0.1:0",
            "--cluster.listen-address=",
        ],
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            log = ""
            while not (listening := re.search(r'"Listening on" address=(\S+)', log)):
                line = process.stderr.readline()
                assert line, log
                log += line
            yield partial(post, listening[1])
        finally:
            process.kill()


def test_a_real_alertmanagers_repeats_send_one_firing_and_one_resolved(shop, alertmanager):
    def states():
        return [row.state for row in shop.rows("SELECT state FROM tidings.event_log")]

    alert = {"labels": LABELS, "annotations": {"summary": "db1 is 95% full"}}
    alertmanager(alert | {"generatorURL": "http://prometheus.example/graph"})
    eventually(lambda: states().count("firing") >= 2)
    [firing] = shop.pretend()
    alertmanager(alert | {"endsAt": datetime.now(UTC).isoformat()})
    eventually(lambda: "resolved" in states())
    [resolved] = shop.pretend()
    assert (firing.urgency, json.loads(firing.data)["summary"]) == ("urgent", "db1 is 95% full")
    assert json.loads(firing.options)["link"] == "http://prometheus.example/graph"
    assert (resolved.recipient, json.loads(resolved.data)["status"]) == ("alice", "resolved")


def test_each_alert_and_each_receiver_keeps_its_own_state(shop, client):
    alerts = [
        {"status": "firing", "labels": LABELS | {"host": host}, "generatorURL": "javascript:x"}
        for host in ("db1", "db2")
    ]
    for url in (HOOK, HOOK, HOOK.replace("alice", "bob")):
        assert client.post(url, json={"alerts": alerts}).json == {"alerts": 2}
    assert sorted(job.recipient for job in shop.pretend()) == ["alice", "alice", "bob", "bob"]
    for body in ({}, [], {"alerts": [7]}, {"alerts": [{"status": "pending", "labels": {}}]}):
        assert client.post(HOOK, json=body).status_code == 422


def test_one_alert_with_a_huge_annotation_does_not_cost_its_group(shop):
    alerts = [
        {"status": "firing", "labels": {"alertname": name}, "annotations": {"description": text}}
        for name, text in [("Small", "disk"), ("Huge", "x" * 300_000)]
    ]
    assert shop.send_alerts("shop", "update", {"alerts": alerts}, ["alice"]) == 2
    sent = shop.rows("SELECT data ->> 'description' FROM tidings.event ORDER BY id")
    assert sent == [("disk",), ("x" * 5000,)]
