"""How long an app's records are kept."""

from tidings.admin.apply import TOP, Keys, Section

SECTIONS = [Section("attempt_retention", "channel", shorthand="keep")]

KEYS = [
    Keys(TOP, "set_retention", order=40),
    Keys("attempt_retention", "set_attempt_retention"),
]
