"""The queue and the spool."""

import stat
import threading

import pytest

from tests.support.http_server import Fault, LocalServer, Response
from tests.support.hub import eventually
from tidings.client import Client, Counts, Reporter, backlog, backoff
from tidings.client.spool import Spool


def numbers(door):
    return [data["n"] for data in door.data]


def hold(door, reporter):
    """Keeps the reporter's thread inside a request until the returned event is set."""
    release = threading.Event()
    door.script(lambda _: release.wait(30) and Response(202, {"items": []}))
    reporter.send("update")
    door.wait_for(1)
    return release


@pytest.mark.parametrize("way", ["http", "database"])
def test_a_refused_event_does_not_sink_its_batch(way, client, producer_url, stored, caplog):
    sender = client if way == "http" else Client("shop", database_url=producer_url)
    with Reporter(sender, exit_timeout=30) as reporter:
        for n in range(8):
            reporter.send("nothing" if n == 4 else "update", "alice", {"n": n})
        reporter.send("update", "alice", urgancy="urgent")
    assert stored("data") == [{"n": n} for n in range(8) if n != 4]
    assert reporter.counts == Counts(sent=7, refused=2)
    assert 'no event type "nothing"' in caplog.text and "'urgancy'" in caplog.text


def test_a_full_queue_drops_the_least_urgent_and_keeps_the_order(door, caplog):
    urgencies = ["critical", "routine", None, "urgent", "routine", None, "critical", "routine"]
    with Reporter(door.client, max_events=4, exit_timeout=30) as reporter:
        release = hold(door, reporter)
        for n, urgency in enumerate(urgencies):
            reporter.send("update", data={"n": n}, urgency=urgency)
        assert reporter.counts == Counts(waiting=5, dropped=4)
        assert not reporter.flush(0)
        release.set()
    assert numbers(door) == [0, 3, 5, 6]
    assert "dropped so far: 4" in caplog.text


def test_the_queue_is_bounded_in_bytes_too(door, reporter, monkeypatch):
    monkeypatch.setattr(backlog, "MOST_BYTES", 2500)
    release = hold(door, reporter)
    for _ in range(5):
        reporter.send("update", data={"text": "x" * 1000})
    assert reporter.counts.dropped == 3
    release.set()


def test_data_is_copied_at_the_call(door, reporter, reported):
    release, data = hold(door, reporter), {"n": 1}
    reporter.send("update", data=data)
    data["n"] = 2
    release.set()
    assert reported()[0]["data"] == {"n": 1}


def test_events_outlast_an_outage_and_a_bad_token_with_the_same_key(door, reporter, reported):
    revoked = Response(401, {"code": "unauthenticated", "detail": "revoked"})
    door.script(Fault.RESET, revoked, Response(404, "<html>"))
    reporter.send("update")
    [event] = reported()
    batches = [request.json()["events"] for request in door.requests]
    assert batches == [[event], [], [event], [event]]


@pytest.mark.parametrize(("status", "spools"), [(500, False), (500, True), (403, False)])
def test_an_event_that_always_fails_holds_up_no_other(door, status, spools, tmp_path):
    usual = door.handler
    door.handler = lambda request: Response(status) if b"poison" in request.body else usual(request)
    with Reporter(door.client, spool=tmp_path if spools else None, exit_timeout=30) as reporter:
        reporter.send("update", data={"n": "poison"})
        door.wait_for(2)
        for n in range(3):
            reporter.send("update", data={"n": n})
        eventually(lambda: (reporter.counts.sent, reporter.counts.refused) == (3, 1))
    assert numbers(door) == [0, 1, 2] and not (tmp_path / "shop.spool").exists()


def stall(door, answer):
    """Answers so to any request that holds a poison. Returns what lifts that."""
    usual = door.handler
    door.handler = lambda request: answer if b"poison" in request.body else usual(request)
    return lambda: setattr(door, "handler", usual)


@pytest.mark.parametrize("spools", [False, True])
@pytest.mark.parametrize("answer", [Response(502), Response(503), Response(504), Fault.RESET])
def test_an_event_that_never_gets_through_is_passed_but_kept(
    door, answer, spools, tmp_path, monkeypatch
):
    monkeypatch.setattr(backoff, "FIRST_PAUSE", 600)  # nothing here waits out a pause
    cure = stall(door, answer)
    with Reporter(door.client, spool=tmp_path if spools else None, exit_timeout=30) as reporter:
        reporter.send("update", data={"n": "poison"})
        door.wait_for(1)
        for n in range(3):
            reporter.send("update", data={"n": n})
            eventually(lambda sent=n + 1: reporter.counts.sent == sent)
        assert reporter.flush(30) == spools
        assert reporter.counts.waiting == (not spools)
        cure()
    eventually(lambda: not spools or replay(door.client, tmp_path).sent)
    assert numbers(door) == [0, 1, 2, "poison"]
    assert (reporter.counts.refused, reporter.counts.dropped) == (0, 0)
    assert not (tmp_path / "shop.spool").exists()


@pytest.mark.parametrize("spools", [False, True])
def test_events_that_were_passed_are_tried_again_in_turn(door, spools, tmp_path, monkeypatch):
    monkeypatch.setattr(backoff, "LONGEST_PAUSE", 0.02)
    usual, stuck = door.handler, [b"first", b"second"]
    door.handler = lambda r: Response(504) if any(s in r.body for s in stuck) else usual(r)
    with Reporter(door.client, spool=tmp_path if spools else None, exit_timeout=0) as reporter:
        for n in ("first", "second", 0):
            reporter.send("update", data={"n": n})
        eventually(lambda: reporter.counts.sent == 1)
        door.wait_for(len(door.requests) + 20)
        stuck.pop()
        eventually(lambda: reporter.counts.sent == 2)
    assert numbers(door) == [0, "second"]


def test_two_equal_events_that_were_passed_are_both_tried_again(door, reporter):
    cure = stall(door, Response(504))
    for n in ("poison", "poison", 0):
        reporter.send("update", data={"n": n}, idempotency_key=str(n))
    eventually(lambda: reporter.counts.sent == 1)
    assert not reporter.flush(30)
    cure()
    assert reporter.flush(30)
    assert reporter.counts == Counts(sent=3)


def test_a_stuck_event_in_the_spool_holds_up_no_later_process(door, tmp_path):
    cure = stall(door, Response(504))
    for n in ("poison", 0, 1):
        with Reporter(door.client, spool=tmp_path, exit_timeout=30) as reporter:
            reporter.send("update", data={"n": n})
        assert n == "poison" or numbers(door)[-1:] == [n]
    cure()
    eventually(lambda: replay(door.client, tmp_path).sent)
    assert numbers(door) == [0, 1, "poison"]


@pytest.mark.parametrize("failures", range(1, 9))
def test_an_outage_keeps_the_order_wherever_it_ends(door, reporter, reported, failures):
    release = hold(door, reporter)
    door.script(*[Response(502)] * failures)
    for n in range(3):
        reporter.send("update", data={"n": n})
    release.set()
    reported()
    assert numbers(door) == [0, 1, 2]


@pytest.mark.parametrize("way", ["http", "database"])
def test_the_real_hub_answers_the_empty_batch_that_tells_if_it_is_there(
    way, client, producer_url, stored
):
    sender = client if way == "http" else Client("shop", database_url=producer_url)
    assert sender.own_way().post_events("shop", []) == stored("id") == []


def test_nothing_is_given_up_while_every_event_fails(door, reporter, reported):
    usual, door.handler = door.handler, Response(500)
    for n in range(3):
        reporter.send("update", data={"n": n})
    door.wait_for(12)
    door.handler = usual
    reported()
    assert sorted(numbers(door)) == [0, 1, 2] and reporter.counts == Counts(sent=3)


def test_threads_share_a_reporter(door, reporter, reported):
    def send(start):
        for n in range(start, start + 200):
            reporter.send("update", data={"n": n})

    threads = [threading.Thread(target=send, args=[start]) for start in range(0, 800, 200)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    reported()
    assert sorted(numbers(door)) == list(range(800))


def test_what_is_given_up_at_the_end_is_counted_and_logged(door, caplog):
    door.handler = Fault.HANG
    with Reporter(door.client, exit_timeout=0) as reporter:
        reporter.send("update")
        door.wait_for(1)
    assert reporter.counts == Counts(dropped=1)
    assert "given up: 1" in caplog.text


def senders():
    return {thread for thread in threading.enumerate() if thread.name == "tidings-reporter"}


def spool_up(door, folder, urgencies, **options):
    door.is_open, others = False, senders()
    with Reporter(door.client, spool=folder, exit_timeout=30, **options) as reporter:
        for n, urgency in enumerate(urgencies):
            reporter.send("update", data={"n": n}, urgency=urgency)
            assert reporter.flush(30)
    eventually(lambda: not senders() - others)
    door.is_open = True
    return reporter.counts


def replay(client, folder):
    with Reporter(client, spool=folder, exit_timeout=30) as reporter:
        pass
    return reporter.counts


def test_the_spool_is_private_and_is_replayed_once_in_order(door, tmp_path):
    folder = tmp_path / "spool"
    assert spool_up(door, folder, ["critical", "routine", None]) == Counts(spooled=3)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}

    assert replay(Client("other", door.url, "token"), folder) == Counts()
    assert replay(door.client, folder) == Counts(sent=3)
    assert replay(door.client, folder) == Counts()
    assert numbers(door) == [0, 1, 2]


def test_a_running_reporter_replays_before_it_sends_what_is_new(door, tmp_path):
    door.is_open = False
    with Reporter(door.client, spool=tmp_path / "spool") as reporter:
        reporter.send("update", data={"n": 0})
        assert reporter.flush(30)
        door.is_open = True
        reporter.send("update", data={"n": 1})
        eventually(lambda: len(door.events) == 2)
    assert numbers(door) == [0, 1]


def test_a_torn_line_loses_only_itself(door, tmp_path):
    (tmp_path / "shop.spool").write_bytes(b'1 {"data":{"n":0}}\n1 {"data":{"n')
    Spool(tmp_path, "shop", 1000).add([backlog.Entry(0, 1, b'{"data":{"n":1}}')])
    assert replay(door.client, tmp_path) == Counts(sent=2, dropped=1)
    assert numbers(door) == [0, 1]


def test_a_full_spool_drops_the_least_urgent(door, tmp_path):
    urgencies = ["critical", *["routine"] * 30, "urgent"]
    counts = spool_up(door, tmp_path, urgencies, spool_bytes=1000)
    assert (tmp_path / "shop.spool").stat().st_size <= 1000
    replay(door.client, tmp_path)
    kept = numbers(door)
    assert kept == [0, *range(33 - len(kept), 32)]
    assert counts.dropped == 32 - len(kept) > 0


def test_a_replay_that_was_cut_short_notifies_once(client, shop, tmp_path):
    with LocalServer(Response(503)) as away:
        gone = Client("shop", away.url, "token")
        with Reporter(gone, spool=tmp_path, exit_timeout=30) as reporter:
            reporter.send("update", "alice")
    before_crash = (tmp_path / "shop.spool").read_bytes()
    replay(client, tmp_path)
    (tmp_path / "shop.spool").write_bytes(before_crash)
    replay(client, tmp_path)
    shop.pretend()
    assert sorted(shop.log("status", "reason")) == [("discarded", "duplicate"), ("sent", None)]


def test_a_folder_that_others_can_write_is_refused(door, tmp_path):
    tmp_path.chmod(0o777)
    with pytest.raises(PermissionError, match="writable by no other"):
        Reporter(door.client, spool=tmp_path)


def test_a_broken_spool_leaves_events_in_memory(door, tmp_path, caplog):
    door.is_open = False
    with Reporter(door.client, spool=tmp_path, exit_timeout=30) as reporter:
        (tmp_path / "shop.spool").mkdir()
        reporter.send("update", data={"n": 1})
        eventually(lambda: "cannot be written" in caplog.text)
        door.is_open = True
    assert numbers(door) == [1]
