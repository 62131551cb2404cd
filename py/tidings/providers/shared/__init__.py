"""Parts that several chat, push and SMS adapters have in common."""
