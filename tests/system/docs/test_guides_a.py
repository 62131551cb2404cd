"""Guides whose examples do not run yet. Take a page off the list to have test_examples run it."""

NOT_YET = {
    "docs/guides/sending.md",
    "docs/guides/templates.md",
    "docs/guides/contacts.md",
    "docs/guides/import.md",
    "docs/guides/preferences.md",
    "docs/guides/gates.md",
    "docs/guides/digests.md",
    "docs/guides/escalation.md",
    "docs/guides/campaigns.md",
}
