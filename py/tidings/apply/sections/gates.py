"""Folding, throttles, rate limits, filters and quiet hours."""

from tidings.apply import TOP, Keys

KEYS = [
    Keys("categories", "set_throttle"),
    Keys("event_types", "set_type_throttle"),
    Keys(TOP, "set_app_quiet_hours", under="quiet_hours"),
]
