"""The released commits, and their files as git history holds them."""

import io
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from tests.support.paths import ROOT

RELEASES = ["1171a27"]

_CACHE = ROOT / "build" / "releases"


def release_tree(commit: str) -> Path:
    """The folder with that commit's files. It is shared, so tests must not write to it."""
    tree = _CACHE / commit
    if not tree.exists():
        archive = _archive(commit)
        _CACHE.mkdir(parents=True, exist_ok=True)
        # Test processes race for this, so the tree gets its name only once it is whole.
        with tempfile.TemporaryDirectory(dir=_CACHE) as scratch:
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extraction_filter = getattr(tarfile, "data_filter", None)
                files.extractall(scratch)
            try:
                Path(scratch, commit).rename(tree)
            except OSError:
                if not tree.exists():
                    raise
    return tree


def _archive(commit: str) -> bytes:
    command = ["git", "-C", str(ROOT), "archive", f"--prefix={commit}/", commit]
    result = subprocess.run(command, capture_output=True, check=False)
    if result.returncode:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(
            f"Release {commit} is not in this checkout's history. In a shallow clone, run "
            f"`git fetch --unshallow`. Git said: {result.stderr.decode().strip()}"
        )
    return result.stdout
