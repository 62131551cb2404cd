"""Hooks and watches. Only SQL sets them up, since that takes rights on the user's own tables."""

from tidings.web.api import Endpoint, Page

ENDPOINTS = [
    Endpoint("GET", "/apps/<app>/hooks", "hooks", "config"),
    Endpoint("GET", "/apps/<app>/hooks/faults", "hook_faults", "query", page=Page()),
    Endpoint("GET", "/apps/<app>/watches", "watches", "config"),
    Endpoint("POST", "/apps/<app>/watches/<watch>/scan", "request_scan", "trigger", status=202),
]
