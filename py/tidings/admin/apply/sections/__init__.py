"""One module a subject. Each lists the `SECTIONS` that it adds to the file, its `KEYS`, or both."""
