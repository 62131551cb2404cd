"""Folding, throttles, rate limits, filters and quiet hours."""

from tidings.admin.apply import TOP, Keys, Section

SECTIONS = [Section("filters", "filter", shorthand="function")]

KEYS = [
    Keys("hub", "set_hub_rate_limit", under="rate_limit"),
    Keys(TOP, "set_app_rate_limit", under="rate_limit"),
    Keys(TOP, "set_app_quiet_hours", under="quiet_hours"),
    Keys("categories", "set_folding"),
    Keys("categories", "set_throttle"),
    Keys("event_types", "set_type_throttle"),
    Keys("event_types", "set_type_rate_limit", under="rate_limit"),
    Keys("event_types", "set_last_check"),
    Keys("filters", "set_filter"),
]
