"""Find the machine's PostgreSQL server programs."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from tidings.errors import UserError

OLDEST_MAJOR = 15
_PACKAGED = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
)


@cache
def find_server(major: int | None = None) -> Path | None:
    """The folder of the server on PATH, or else of the newest packaged one, of that version."""
    folders = [folder for pattern in _PACKAGED for folder in Path("/").glob(pattern)]
    folders.sort(key=_major_version, reverse=True)
    if on_path := shutil.which("initdb"):
        folders.insert(0, Path(on_path).resolve().parent)
    for folder in folders:
        if (version := _major_version(folder)) >= OLDEST_MAJOR and major in (None, version):
            return folder
    return None


def postgres_bin() -> Path:
    if folder := find_server():
        return folder
    raise UserError(
        f"No PostgreSQL server of version {OLDEST_MAJOR} or later is installed. Install one with "
        "`apt-get install postgresql` or `brew install postgresql@17`, or put its initdb on PATH."
    )


@cache
def _major_version(folder: Path) -> int:
    """0 for a folder that has only the client programs."""
    if not (folder / "postgres").exists():
        return 0
    banner = subprocess.run([folder / "postgres", "--version"], capture_output=True, text=True)
    number = re.search(r"\d+", banner.stdout)
    return int(number[0]) if number else 0
