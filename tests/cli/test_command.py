"""What the `tidings` command says when something is wrong."""

import pytest
from click.testing import CliRunner

from tidings.cli import main
from tidings.dev.ports import free_port


def failure(*arguments, url):
    result = CliRunner().invoke(
        main, arguments, env={"TIDINGS_DATABASE_URL": url}, catch_exceptions=False
    )
    assert result.exit_code == 1
    return result.stderr


def test_help_lists_the_subcommands():
    listed = CliRunner().invoke(main, ["--help"], catch_exceptions=False).stdout.split()
    assert {"migrate", "apply", "worker", "serve", "dev", "demo", "token"} <= set(listed)


def test_a_missing_setting_is_named():
    assert "TIDINGS_DATABASE_URL is not set" in failure("migrate", url=None)


def test_an_unreachable_database_is_a_message():
    assert "Connection refused" in failure("migrate", url=f"postgresql://127.0.0.1:{free_port()}")


@pytest.mark.parametrize(
    "url", ["postgresql+psycopg://me:hunter2@127.0.0.1/db", "postgresql://me:hunter2%@127.0.0.1/db"]
)
def test_a_malformed_url_is_refused_without_showing_its_password(url):
    message = failure("migrate", url=url)
    assert "TIDINGS_DATABASE_URL" in message
    assert "hunter2" not in message


def test_a_database_without_tidings_says_to_migrate(empty_database_url):
    arguments = ("token", "create", "--app", "shop", "--scope", "trigger")
    assert "tidings migrate" in failure(*arguments, url=empty_database_url)
