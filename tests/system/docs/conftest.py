"""Runs a page's examples, in order, against a hub like that of `tidings dev`.

- `sql` blocks run in psql, `sh` blocks in bash, and `python` blocks in one namespace. A `yaml`
  block is saved as APP.yaml and applied. Shell variables last from block to block.
- The hub delivers after each block. The page's ports stand for the test's own servers.
- A comment `=> text` must be in the block's output, spaces aside.
- Shell lines that install or start things are left out, but a make target must exist.
- `<!-- not run: why -->` on the line before a block leaves it out.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pytest
import yaml

from tests.support.paths import ROOT

_BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n+)?```(\w*)\n(.*?)^```$", re.M | re.S)
_SET_UP = re.compile(
    r"^(make|pip|git|cd|source|\.|tidings (dev|demo|worker|serve|migrate))( .*)?$", re.M
)
_LANGUAGES = ("sql", "sh", "python", "yaml")
_NOT_CODE = ("", "text", "json", "mermaid")


class Block(NamedTuple):
    place: str
    language: str
    code: str


class Reader:
    def __init__(self, hub, apply_yaml, ports, folder):
        self.names = {"__name__": "example"}
        self._hub, self._apply, self._ports, self._folder = hub, apply_yaml, ports, folder

    def blocks(self, page):
        text = (ROOT / page).read_text(encoding="utf-8")
        for match in _BLOCK.finditer(text):
            left_out, language, code = match.groups()
            line = text.count("\n", 0, match.start()) + 1
            if not left_out and language not in _NOT_CODE:
                assert language in _LANGUAGES, f"{page}:{line}: nothing runs {language}"
                yield Block(f"{page}:{line}", language, code)

    def follow(self, blocks):
        for block in blocks:
            code = re.sub(
                r"(?:(?<=:)|(?<=port: ))(\d{4})\b",
                lambda port: str(self._ports.get(port[0], port[0])),
                block.code,
            )
            output = getattr(self, f"_run_{block.language}")(code, block.place)
            for expected in re.findall(r"(?:#|--) => (.+)", code):
                assert "".join(expected.split()) in "".join(output.split()), block.place
            self._hub.deliver()

    def _run_sql(self, code, place):
        return _run(["psql", "-XAt", "-v", "ON_ERROR_STOP=1", self._hub.url], code, place)

    def _run_sh(self, code, place):
        makefile = (ROOT / "Makefile").read_text()
        for target in re.findall(r"^make (\w+)", code, re.M):
            assert re.search(rf"^[\w ]*\b{target}\b[\w ]*:", makefile, re.M), place
        script = f"set -aeuo pipefail\n{_SET_UP.sub('', code)}\nenv -0 > variables"
        output = _run(["bash", "-c", script], "", place)
        variables = (self._folder / "variables").read_text().split("\0")[:-1]
        os.environ.update(variable.split("=", 1) for variable in variables)
        return output

    def _run_python(self, code, place):
        with redirect_stdout(io.StringIO()) as output:
            exec(compile(code, place, "exec"), self.names)
        return output.getvalue()

    def _run_yaml(self, code, place):
        return str(self._apply(code, name=f"{yaml.safe_load(code).get('app', 'hub')}.yaml"))


def _run(command, text, place):
    result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, f"{place}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def _install(folder, name, *command):
    (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    (folder / name).chmod(0o755)


@pytest.fixture
def reader(hub, apply_yaml, live_server, smtp_server, webhook_receiver, tmp_path, monkeypatch):
    missing = [tool for tool in ("curl", "jq", "openssl", "psql") if not shutil.which(tool)]
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {', '.join(missing)}")
    hub.add_provider("local_mail", "smtp", smtp_server.config)
    hub.add_provider("local_hook", "webhook", webhook_receiver.config)
    apply_yaml((ROOT / "py/tidings/dev/shop.yaml").read_text())
    for name in ("alice", "bob"):
        hub.set_contact("shop", name, "email", f"{name}@example.com")
    hub.rows("CREATE TABLE public.orders AS SELECT generate_series(1, 9) id, 'paid' status")

    api_port = live_server.rpartition(":")[2]
    ports = {"8470": api_port, "8080": api_port}
    ports |= {"8471": webhook_receiver.port, "2525": smtp_server.port}
    _install(tmp_path, "tidings", sys.executable, "-m", "tidings")
    # Whatever host an example names, curl reaches only the test's server.
    to_hub = ["--noproxy", "*", "--connect-to", f"::127.0.0.1:{api_port}"]
    _install(tmp_path, "curl", shutil.which("curl"), "-q", "-sS", "--fail-with-body", *to_hub)
    monkeypatch.chdir(tmp_path)
    settings = {"TIDINGS_DATABASE_URL": hub.url, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    with patch.dict(os.environ, settings):
        yield Reader(hub, apply_yaml, ports, tmp_path)
