"""One module a scene. Each checks what it shows."""
