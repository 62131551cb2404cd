"""Makes a connection fail within 25 seconds when the database's host stops answering."""

from psycopg.conninfo import conninfo_to_dict, make_conninfo

# Left to itself, Linux waits 15 minutes on a connection in use, and over two hours on a quiet one.
_DEFAULTS = {
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}


def with_keepalives(url: str, **defaults: str) -> str:
    """What the URL itself sets is kept."""
    return make_conninfo("", **(_DEFAULTS | defaults | conninfo_to_dict(url)))
