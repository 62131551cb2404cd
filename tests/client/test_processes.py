"""Real exits and real forks."""

import subprocess
import sys
from textwrap import dedent

import pytest

from tests.support.http_server import Fault
from tidings.client import Reporter

PRELUDE = """
import atexit, multiprocessing, os, sys
from tidings.client import *
client = Client("shop", sys.argv[1], "token", timeout=60)
def send(n): reporter.send("update", data={"n": n})
"""


def run(door, script, *arguments):
    command = [sys.executable, "-c", PRELUDE + dedent(script), door.url, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=50)


def numbers(door):
    return sorted(data["n"] for data in door.data)


def test_exit_flushes_even_after_a_crash_and_from_a_late_exit_handler(door):
    script = """
        atexit.register(send, 300)
        reporter = Reporter(client, exit_timeout=30)
        @alarm_on_error(reporter, "failure", data={"n": -1})
        def main():
            for n in range(300): send(n)
            1 / 0
        main()
    """
    result = run(door, script)
    assert result.returncode == 1 and result.stderr.endswith("division by zero\n")
    assert numbers(door) == list(range(-1, 301))


def test_exit_does_not_wait_for_a_hub_that_hangs_and_spools_what_was_on_its_way(door, tmp_path):
    door.script(Fault.HANG)
    script = "reporter = Reporter(client, spool=sys.argv[2], exit_timeout=1); send(1); send(2)"
    assert run(door, script, tmp_path).returncode == 0
    door.wait_for(1)
    Reporter(door.client, spool=tmp_path, exit_timeout=30).close()
    assert numbers(door) == [1, 2]


def test_children_send_their_own_events_and_not_their_parents(door):
    script = """
        reporter = Reporter(client, exit_timeout=30)
        for child in range(3):
            for n in range(100): send(child * 100 + n)
            if os.fork() == 0:
                assert reporter.counts == Counts()
                send(300 + child)
                sys.exit()
        worker = multiprocessing.get_context("fork").Process(target=send, args=[303])
        worker.start()
        worker.join()
        assert [os.wait()[1] for _ in range(3)] == [0, 0, 0]
    """
    result = run(door, script)
    assert result.returncode == 0, result.stderr
    assert numbers(door) == list(range(304))


@pytest.mark.parametrize("way", ["http", "database", "spool"])
def test_the_thread_imports_nothing_whose_lock_a_fork_could_inherit(
    door, way, producer_url, tmp_path
):
    script = """
        way, url, folder = sys.argv[2:]
        if way == "database":
            client = Client("shop", database_url=url)
        reporter = Reporter(client, spool=folder if way == "spool" else None)
        known = set(sys.modules)
        reporter.send("update", "alice")
        reporter.send("nothing", "alice")
        assert reporter.flush(30)
        print(sorted(set(sys.modules) - known))
    """
    door.is_open = way != "spool"
    assert run(door, script, way, producer_url, tmp_path).stdout == "[]\n"


def test_processes_share_a_spool_and_each_event_is_replayed_by_one(door, tmp_path):
    script = """
        os.fork(), os.fork()
        reporter = Reporter(client, spool=sys.argv[2], exit_timeout=30)
        for n in range(int(sys.argv[3])):
            send(os.getpid() * 100 + n)
            assert reporter.flush(30)
    """
    door.is_open = False
    run(door, script, tmp_path, 10)
    door.is_open = True
    assert run(door, script, tmp_path, 0).stderr == ""
    assert len(numbers(door)) == len(set(numbers(door))) == 40
    assert not (tmp_path / "shop.spool").exists()


def test_a_child_does_not_keep_the_spool_locked_after_its_parent_dies(door, tmp_path):
    (tmp_path / "shop.spool").write_bytes(b'1 {"data":{"n":1}}\n')
    script = """
        from tidings.client.spool import Spool
        with Spool(sys.argv[2], "shop", 1000).replaying():
            if os.fork():
                os._exit(0)
            Reporter(client, spool=sys.argv[2], exit_timeout=20).close()
    """
    assert run(door, script, tmp_path).stderr == ""
    assert numbers(door) == [1]
