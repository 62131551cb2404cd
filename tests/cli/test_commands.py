import json
import subprocess
import sys
from urllib.request import Request, urlopen

import pytest
from click.testing import CliRunner

from tests.support.paths import ROOT
from tidings.cli import main
from tidings.signing.credentials import reveal

SAMPLE = str(ROOT / "tests/support/shop.yaml")


@pytest.fixture
def tidings(login):
    runner = CliRunner(env={"TIDINGS_DATABASE_URL": login("tidings_admin")})
    return lambda *arguments, **options: runner.invoke(main, arguments, **options)


def test_from_a_file_to_an_event_accepted_by_the_real_server(tidings, login, monkeypatch):
    assert "category.created shop/orders\n" in tidings("apply", SAMPLE).stdout
    assert tidings("apply", SAMPLE).stdout == "Nothing to change.\n"
    [token] = tidings("token", "create", "--app", "shop", "--scope", "trigger").stdout.splitlines()
    monkeypatch.setenv("TIDINGS_DATABASE_URL", login("tidings_api"))
    command = [sys.executable, "-m", "tidings", "serve", "--port", "0", "--workers", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().removeprefix("Serving on ").strip()
            assert url.startswith("http://127.0.0.1:")
            event = {"type": "order_shipped", "recipients": ["alice"], "data": {"order_id": 7}}
            headers = {"Authorization": f"Bearer {token}"}
            request = Request(f"{url}/api/v1/apps/shop/events", json.dumps(event).encode(), headers)
            with urlopen(request, timeout=60) as reply:
                assert (reply.status, json.load(reply)["id"]) == (202, 1)
            taken = tidings("serve", "--port", url.rpartition(":")[2])
            assert taken.exit_code == 1 and "already in use" in taken.stderr
        finally:
            server.terminate()
    assert server.returncode == 0


def test_operators_and_tokens_are_made_listed_and_removed(tidings):
    assert "no operator" in tidings("token", "create", "--operator", "ada").stderr
    tidings("operator", "set", "ada", "--right", "manage")
    assert tidings("operator", "list").stdout.split()[-2:] == ["ada", "manage,view"]
    token = tidings("token", "create", "--operator", "ada", "--label", "[red]laptop").stdout
    assert "[red]laptop" in tidings("token", "list").stdout
    tidings("token", "revoke", token.split("_")[1])
    assert json.loads(tidings("token", "list", "--json").stdout)[0]["revoked_at"]
    tidings("operator", "remove", "ada")
    assert tidings("token", "list").stdout.startswith("No tokens")
    assert tidings("token", "create", "--app", "shop").exit_code == 2


def test_encrypt_reads_standard_input_without_its_final_newline():
    sealed = CliRunner().invoke(main, ["encrypt"], input="hunter2\n").stdout
    assert reveal(sealed.strip()) == "hunter2"
