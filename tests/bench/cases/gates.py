"""What the gates cost a drain when every event has to pass them all."""

from datetime import UTC, datetime, timedelta

from tests.bench.cases.drain import tidings_rate
from tests.bench.rig import Figure


def configure_gates(hub):
    hub.set_folding("shop", "orders", "5m")
    hub.set_throttle("shop", "orders", "30m")
    hub.set_app_rate_limit("shop", 1_000_000, "1m")
    starts = datetime.now(UTC) + timedelta(hours=6)
    hub.set_app_quiet_hours("shop", starts.time(), (starts + timedelta(hours=8)).time())


def measure(rig):
    gated, plain = rig.medians(
        lambda: tidings_rate(rig, configure_gates), lambda: tidings_rate(rig)
    )
    yield Figure(
        "Webhook drain with folding, throttle, rate limit and quiet hours against none",
        f"{gated:,.0f} and {plain:,.0f} a second",
        gated / plain,
        at_least=0.8,
    )
