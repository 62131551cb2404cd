"""The JSON API. Each module of `routes` ties paths to SQL functions."""

from tidings.web.api.endpoint import Endpoint, Page

__all__ = ["Endpoint", "Page"]
