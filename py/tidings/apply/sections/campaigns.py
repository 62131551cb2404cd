"""An app's campaign limits, and the attributes that its segments may use."""

from tidings.apply import TOP, Keys

KEYS = [Keys(TOP, "set_campaign_limits")]
