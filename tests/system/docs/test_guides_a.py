"""Guides whose examples do not run yet. Take a page off the list to have test_examples run it."""

NOT_YET = {
    "docs/guides/campaigns.md",
}
