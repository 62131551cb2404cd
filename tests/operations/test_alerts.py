"""The alert rules that we ship for Prometheus."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.operations.test_totals import scrape
from tests.support.health import watch
from tests.support.paths import ROOT
from tests.support.routing import order

FILE = ROOT / "deploy/prometheus/alerts.yml"
CASES = Path(__file__).with_name("alerts_test.yml")
RULES = yaml.safe_load(FILE.read_text())["groups"][0]["rules"]


@pytest.mark.parametrize(
    "arguments", [("check", "rules", FILE), ("test", "rules", CASES)], ids=["check", "test"]
)
def test_promtool_passes_the_rules(arguments):
    if not shutil.which("promtool") and not os.environ.get("CI"):
        pytest.skip("promtool is not installed")
    run = subprocess.run(["promtool", *arguments], text=True, capture_output=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_each_rule_is_seen_to_fire_and_is_in_the_manual():
    cases = [
        c for test in yaml.safe_load(CASES.read_text())["tests"] for c in test["alert_rule_test"]
    ]
    names = {rule["alert"] for rule in RULES}
    assert {case["alertname"] for case in cases if case["exp_alerts"]} == names
    page = (ROOT / "docs/operate/monitoring.md").read_text()
    assert set(re.findall(r"^\| `(Tidings\w+)`", page, re.MULTILINE)) == names


def test_every_metric_label_and_value_that_a_rule_names_is_served(shop, api):
    shop.edit_provider("mail", {"daily_limit": 10})
    order(shop, 5)
    shop.pretend("bad_message")
    for n in range(5):
        shop.send("shop", "order_shipped", [f"email:u{n}@example.com"], {"order_id": n})
    shop.pretend("configuration")
    order(shop)
    watch(shop, minutes=2)
    samples = [s for f in text_string_to_metric_families(scrape(api).text) for s in f.samples]

    for rule in RULES:
        metrics = re.findall(r"tidings_\w+", rule["expr"])
        matchers = re.findall(r'(\w+)[=!]~?"([^"]*)"', rule["expr"])
        labels = {label for label, _ in matchers}
        labels |= set(re.findall(r"\$labels\.(\w+)", rule["annotations"]["summary"]))
        labels |= set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", rule["expr"]))))
        assert metrics, rule
        for metric in metrics:
            served = [s.labels for s in samples if s.name == metric]
            assert served and all(labels <= series.keys() for series in served), rule
            for label, values in matchers:
                assert set(values.split("|")) <= {series[label] for series in served}, rule
