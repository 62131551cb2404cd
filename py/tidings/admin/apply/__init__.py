"""`tidings apply`: turn a configuration file into calls of the SQL functions."""

from tidings.admin.apply.declarations import TOP, Entry, Keys, Section
from tidings.admin.apply.reader import read_file
from tidings.admin.apply.runner import Report, apply

__all__ = ["TOP", "Entry", "Keys", "Report", "Section", "apply", "read_file"]
