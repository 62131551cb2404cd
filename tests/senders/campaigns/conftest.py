import pytest


@pytest.fixture
def crowd(offers):
    """`crowd(n)` adds u1 to un, each with an email address."""

    def add(count):
        offers.rows(
            "WITH added AS (INSERT INTO tidings_private.recipient (directory, external_id)"
            " SELECT 'shop', 'u' || n FROM generate_series(1, %s::int) n RETURNING *)"
            " INSERT INTO tidings_private.contact (recipient_id, channel, address)"
            " SELECT id, 'email', external_id || '@example.com' FROM added",
            count,
        )

    return add
