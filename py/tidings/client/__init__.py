"""The Python client. It loads neither the server nor the worker."""

from tidings.client.bridge import Bridge
from tidings.client.callbacks import Callback, verify_callback
from tidings.client.client import Client
from tidings.client.decorators import alarm_on_error, notify_when
from tidings.client.errors import InvalidCallback, Refused, TidingsError, Unavailable
from tidings.client.events import Attachment, Options, Urgency
from tidings.client.log_handler import LogHandler
from tidings.client.outbox import Counts
from tidings.client.reporter import Reporter

__all__ = [
    "Attachment",
    "Bridge",
    "Callback",
    "Client",
    "Counts",
    "InvalidCallback",
    "LogHandler",
    "Options",
    "Refused",
    "Reporter",
    "TidingsError",
    "Unavailable",
    "Urgency",
    "alarm_on_error",
    "notify_when",
    "verify_callback",
]
