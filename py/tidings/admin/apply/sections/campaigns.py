"""An app's campaign limits, and the attributes that its segments may use."""

from tidings.admin.apply import TOP, Keys, Section

SECTIONS = [Section("attributes", "attribute", shorthand="type")]

KEYS = [Keys(TOP, "set_campaign_limits"), Keys("attributes", "set_attribute")]
