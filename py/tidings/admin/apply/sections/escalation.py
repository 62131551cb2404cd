"""Chains, failure streaks, the strong contact's channel, and the switch for calls."""

from tidings.admin.apply import TOP, Keys

KEYS = [
    Keys("hub", "set_voice_calls"),
    Keys(TOP, "set_critical_channel"),
    Keys("categories", "set_escalation", under="escalation"),
    Keys("event_types", "set_type_escalation", under="escalation"),
    Keys("event_types", "set_louder", under="louder", otherwise="clear_louder"),
]
