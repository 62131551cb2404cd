"""One module a subject. Each lists its `ENDPOINTS`, its Flask `BLUEPRINTS`, or both."""
