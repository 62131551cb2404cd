"""The worker: it drives the database's stages, renders text and calls providers."""

from tidings.worker.worker import Worker

__all__ = ["Worker"]
