"""An app with alerts, for tests of escalation."""

from psycopg.types.json import Jsonb

ADDRESSES = {
    "telegram": "42",
    "sms": "+447400123456",
    "voice": "+447400123456",
    "email": "someone@example.com",
}
NOWHERE = "http://127.0.0.1:1"
TWILIO = {"account_sid": "AC1", "auth_token": "token", "from": "+15005550006", "base_url": NOWHERE}


class Pager:
    def __init__(self, hub):
        self.hub = hub
        hub.add_provider("chat", "telegram", {"bot_token": "1:a", "base_url": NOWHERE})
        hub.add_provider("texts", "twilio_sms", TWILIO)
        hub.add_provider("calls", "twilio_voice", TWILIO)
        self.category()
        hub.set_event_type("shop", "disk_full", "alerts")

    def category(self, channels=None, urgency="urgent", **options):
        self.hub.set_category("shop", "alerts", "operational", channels, urgency, **options)

    def chain(self, *steps, **options):
        self.hub.set_escalation("shop", "alerts", Jsonb(steps) if steps else None, **options)

    def responder(self, name, *channels):
        for channel in channels:
            self.hub.set_contact("shop", name, channel, ADDRESSES[channel])

    def alert(self, *recipients, **options):
        return self.hub.send("shop", "disk_full", list(recipients or ["ann"]), **options)

    def sent(self, verdict="ok", **wait):
        """Who is called on which channel, after this much more time."""
        if wait:
            self.hub.advance(**wait)
        return sorted(f"{job.recipient} {job.channel}" for job in self.hub.pretend(verdict))

    def statuses(self):
        return [row.status for row in reversed(self.hub.escalations("shop"))]
