"""Shorthands for tests of contacts and bindings."""


def held(hub, recipient, channel):
    """Each address in full, with its status."""
    return dict(
        hub.rows(
            "SELECT c.address, c.status FROM tidings_private.contact c"
            " JOIN tidings_private.recipient r ON r.id = c.recipient_id"
            " WHERE r.external_id = %s AND c.channel = %s",
            recipient,
            channel,
        )
    )


def subscribed(hub, recipient):
    """The source of the recipient's subscription on each channel."""
    return dict(
        hub.rows(
            "SELECT s.channel, s.source FROM tidings_private.subscription s"
            " JOIN tidings_private.recipient r ON r.id = s.recipient_id WHERE r.external_id = %s",
            recipient,
        )
    )


def last_secret(hub):
    """The code, or the token that ends the link, in the newest message that has one."""
    secrets = hub.value(
        "SELECT secrets FROM tidings_private.event_secret ORDER BY event_id DESC LIMIT 1"
    )
    return secrets.get("code") or secrets["link"].rpartition("/")[2]


def bind_chat(hub, recipient, channel, address):
    [binding] = hub.start_binding("shop", recipient, channel)
    return hub.bind_chat(binding.provider, binding.token, address)
