"""Load recipients from CSV or JSON Lines."""

from tidings.admin.importing.loader import Import, Note, importing

__all__ = ["Import", "Note", "importing"]
