"""Administration that needs Python. The command line and the web server share it."""
