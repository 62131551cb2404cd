"""The worker's log, as text or JSON. It holds ids and names, and no address, body or credential."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

import orjson

from tidings.worker.job import Job


def about(job: Job) -> dict[str, Any]:
    """For a log call's `extra`."""
    fields = {"notification": job.id, "event": job.event_id, "app": job.app, "channel": job.channel}
    if trace_id := orjson.loads(job.options or "{}").get("trace_id"):
        fields["trace_id"] = trace_id
    return {"fields": fields}


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = dict(getattr(record, "fields", {}))
        if record.name.startswith("tidings"):
            message = record.getMessage()
        else:  # a library's words can quote a URL, a header or a reply
            message = f"{record.name} logged a problem in {record.module}.{record.funcName}"
        if record.exc_info and record.exc_info[0]:
            fields["error"] = record.exc_info[0].__name__
        if self._as_json:
            line = {"time": time, "level": record.levelname.lower(), "message": message}
            return json.dumps(line | fields)
        pairs = [f"{name}={json.dumps(value)}" for name, value in fields.items()]
        return " ".join([time, record.levelname, *message.split(), *pairs])


def start_logging(style: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=style == "json"))
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    logging.getLogger("tidings").setLevel(level.upper())
    logging.captureWarnings(True)
