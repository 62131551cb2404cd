"""The release number, which migrate records in the database."""

VERSION = "0.2.0"
