"""The HTTP door: authenticate, call one SQL function, shape the reply."""

from tidings.api.app import create_app
from tidings.api.database import call, transaction
from tidings.api.endpoint import Endpoint, Page
from tidings.api.guards import Guard, bearer_token, needs, public
from tidings.api.problems import Problem
from tidings.api.reading import json_body

__all__ = [
    "Endpoint",
    "Guard",
    "Page",
    "Problem",
    "bearer_token",
    "call",
    "create_app",
    "json_body",
    "needs",
    "public",
    "transaction",
]
