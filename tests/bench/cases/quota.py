"""The webhook drain when every claim must check a daily limit."""

from tests.bench.cases.drain import EVENTS, tidings_rate
from tests.bench.rig import Figure


def set_quota(hub):
    hub.edit_provider("hook", {"daily_limit": EVENTS})


def measure(rig):
    limited, free = rig.medians(lambda: tidings_rate(rig, set_quota), lambda: tidings_rate(rig))
    yield Figure(
        "Drain under a daily limit, against none",
        f"{limited:,.0f} and {free:,.0f} a second",
        limited / free,
        at_least=0.8,
    )
