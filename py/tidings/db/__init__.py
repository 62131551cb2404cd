"""The database: its catalogue, its types, and installing Tidings in it."""
