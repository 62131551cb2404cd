"""`tidings import`: time must follow the number of rows, and memory must not."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.bench.rig import Figure

ROWS = int(os.environ.get("BENCH_IMPORT_ROWS", "1000000"))


def run_import(rig, count):
    """Seconds, and the command's peak memory in MB."""
    with TemporaryDirectory() as folder, rig.shop(1) as hub:  # analysed while tiny: the worst case
        path = Path(folder, "people.csv")
        with path.open("w") as file:
            file.write("recipient,email,sms,groups,name\n")
            for n in range(count):
                file.write(f"p{n},p{n}@example.com,+4477{n:08},g{n % 10},Person {n}\n")
        command = [sys.executable, "-m", "tidings", "import", str(path), "--app", "shop"]
        began, peak = time.perf_counter(), 0
        with subprocess.Popen(
            command, env=os.environ | {"TIDINGS_DATABASE_URL": hub.url}, stdout=subprocess.DEVNULL
        ) as process:
            watched = psutil.Process(process.pid)  # a child's ru_maxrss starts at its parent's size
            while process.poll() is None:
                peak = max(peak, watched.memory_info().rss)
                time.sleep(0.02)
        seconds = time.perf_counter() - began
        assert hub.value("SELECT count(*) FROM tidings_private.contact") == 2 * count + 1
        return seconds, peak / 1e6


def measure(rig):
    tenth = ROWS // 10
    (short, small), (long, large) = run_import(rig, tenth), run_import(rig, ROWS)
    work = f"Importing {ROWS:,} rows against {tenth:,}"
    yield Figure(
        f"{work}: time a row", f"{long:.0f} s and {short:.0f} s", long / short / 10, at_most=1.5
    )
    yield Figure(
        f"{work}: peak memory", f"{large:.0f} and {small:.0f} MB", large / small, at_most=1.2
    )
