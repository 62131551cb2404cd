import logging

import pytest

from tests.support.http_server import Response
from tidings.client import LogHandler, Reporter


@pytest.fixture
def log_with(reporter):
    def logger(**options):
        log = logging.Logger("billing")
        log.addHandler(LogHandler(reporter, "failure", **options))
        return log

    return logger


def messages(events):
    return [event["data"]["message"] for event in events]


def test_errors_are_sent_and_noise_is_not(log_with, reported):
    log = log_with(ignore="health check|BrokenPipeError", data={"env": "live"})
    log.warning("slow")
    log.error("health check failed")
    log.error("write failed", exc_info=BrokenPipeError())
    log.error("card %s declined\0", 42)
    log.critical("%d cards", "many")
    log.exception("no exception at hand")
    events = reported()
    assert messages(events) == ["card 42 declined\ufffd", "%d cards", "no exception at hand"]
    assert {"level": "ERROR", "logger": "billing", "env": "live"}.items() <= events[0][
        "data"
    ].items()
    assert "urgency" not in events[1]


def test_markers_narrow_the_records(log_with, reported):
    log = log_with(level="INFO", markers=["page", "audit"])
    log.error("none")
    log.error("other", extra={"marker": "p"})
    log.debug("too low", extra={"marker": "page"})
    log.info("one", extra={"marker": "page"})
    log.info("several", extra={"marker": ["x", "audit"]})
    assert messages(reported()) == ["one", "several"]


def test_a_business_id_comes_from_the_message_or_the_exception(log_with, reported):
    log = log_with(business_id=r"order (\d+)|invoice (\w+)")
    log.error("order %s failed", 7)
    log.error("failed", exc_info=ValueError("invoice A9 is void"))
    log.error("failed")
    assert [event["data"].get("business_id") for event in reported()] == ["7", "A9", None]


def test_the_traceback_keeps_its_last_lines(log_with, reported):
    try:
        raise ValueError("the end") from KeyError()
    except ValueError:
        log_with(traceback_lines=3).exception("failed")
    [event] = reported()
    first, _, last = event["data"]["traceback"].splitlines()
    assert (first, last) == ("…", "ValueError: the end")
    assert event["data"]["exception_message"] == "the end"


def test_reporting_never_reports_itself(door, reporter, caplog):
    class Chatty:
        def __str__(self):
            quiet.error("from inside")
            return "chatty"

    door.handler = Response(422, {"code": "invalid", "detail": "no"})
    handler, quiet = LogHandler(reporter, "failure", level=0), logging.Logger("quiet")
    quiet.addHandler(handler)
    logging.root.addHandler(handler)
    try:
        quiet.error("%s", Chatty())
        reporter.send("failure", urgancy="urgent")
        assert reporter.flush(30)
    finally:
        logging.root.removeHandler(handler)
    assert "The hub refused" in caplog.text and "could not be made" in caplog.text
    [request] = door.requests
    assert messages(request.json()["events"]) == ["chatty"]


def test_a_full_queue_keeps_the_gravest_records(door):
    door.is_open = False
    with Reporter(door.client, max_events=1, exit_timeout=30) as reporter:
        log = logging.Logger("billing")
        log.addHandler(LogHandler(reporter, "failure"))
        log.critical("grave")
        log.error("lesser")
        door.wait_for(2)
        door.is_open = True
    assert messages(door.events) == ["grave"]
