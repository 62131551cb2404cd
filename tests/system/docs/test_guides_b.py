"""Guides whose examples do not run yet. Take a page off the list to have test_examples run it."""

import logging

from tests.support.examples import blocks

NOT_YET = {
    "docs/guides/inbox.md",
    "docs/guides/providers.md",
    "docs/guides/providers-chat-push.md",
    "docs/guides/routing.md",
    "docs/guides/client.md",
    "docs/guides/hooks.md",
    "docs/guides/foreign-events.md",
    "docs/guides/callbacks.md",
}


def test_the_clients_page(reader, smtp_server, monkeypatch):
    monkeypatch.setattr(logging.getLogger("billing"), "handlers", [])
    reader.follow(blocks("docs/guides/client.md"))
    shipped = [f"Order {n} shipped" for n in range(7, 12)]
    subjects = sorted(mail.message["Subject"] for mail in smtp_server.mails)
    assert subjects == sorted([*shipped, "Job failed", "Job failed", "Stock low"])
