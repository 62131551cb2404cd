"""The HTTP door: authenticate, call one SQL function, shape the reply."""

from tidings.web.database import atomically, call, transaction
from tidings.web.guards import Guard, bearer_token, needs, public
from tidings.web.problems import Problem
from tidings.web.reading import json_body

__all__ = [
    "Guard",
    "Problem",
    "atomically",
    "bearer_token",
    "call",
    "json_body",
    "needs",
    "public",
    "transaction",
]
