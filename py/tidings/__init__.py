"""A notification hub that lives in PostgreSQL."""
