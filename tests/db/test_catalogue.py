from decimal import Decimal

import psycopg
import pytest

from tidings.db import exact_json
from tidings.db.catalogue import ArgumentError, call, connect, describe
from tidings.db.sqltypes import Bare
from tidings.errors import UserError

SAMPLES = """
CREATE SCHEMA tidings;
CREATE SCHEMA hidden;
CREATE TYPE hidden.mood AS ENUM ('calm', 'loud');
CREATE DOMAIN hidden.moods AS hidden.mood[];
CREATE DOMAIN hidden.small AS int CHECK (VALUE < 10);
CREATE VIEW hidden.pair AS SELECT 1 AS one, interval '90 minutes' AS wait;
CREATE FUNCTION tidings.echo(
    INOUT word text, INOUT count hidden.small = 1, INOUT wait interval = NULL,
    INOUT at timestamptz = NULL, INOUT moods hidden.moods = NULL, INOUT data jsonb = NULL,
    INOUT flag boolean = NULL, INOUT names text[] = NULL, INOUT daily time = NULL
) LANGUAGE sql AS 'SELECT word, count, wait, at, moods, data, flag, names, daily';
COMMENT ON FUNCTION tidings.echo IS 'Says it back.';
CREATE FUNCTION tidings.pairs() RETURNS SETOF hidden.pair LANGUAGE sql AS 'TABLE hidden.pair';
CREATE FUNCTION tidings.upto(n int) RETURNS TABLE (i int) LANGUAGE sql
    AS 'SELECT generate_series(1, n)';
CREATE FUNCTION tidings.setting(name text) RETURNS text RETURN current_setting(name);
CREATE FUNCTION tidings.nothing() RETURNS void LANGUAGE plpgsql AS 'BEGIN END';
CREATE FUNCTION tidings.no_pair() RETURNS hidden.pair LANGUAGE sql AS 'TABLE hidden.pair LIMIT 0';
"""


@pytest.fixture(scope="module")
def url(cluster):
    with cluster.connect() as conn:
        conn.execute("CREATE DATABASE samples")
        conn.execute("ALTER DATABASE samples SET timezone = 'Asia/Tokyo'")
        conn.execute("ALTER DATABASE samples SET default_transaction_isolation = serializable")
    with connect(cluster.url("samples")) as conn:
        conn.execute(SAMPLES)
    return cluster.url("samples")


@pytest.fixture(scope="module")
def conn(url):
    with psycopg.connect(url, autocommit=True) as conn:
        yield conn


def test_a_function_is_described_from_the_catalogue(conn):
    echo = describe(conn, "echo")
    assert echo.comment == "Says it back."
    assert [name for name, field in echo.parameters.items() if field.required] == ["word"]
    assert echo.parameters["moods"].type.schema["items"]["enum"] == ["calm", "loud"]


def test_sets_rows_values_and_void_come_back_as_json_would(conn):
    assert call(conn, "pairs") == [{"one": 1, "wait": "90m"}]
    assert call(conn, "upto", {"n": 2}) == [{"i": 1}, {"i": 2}]
    assert call(conn, "upto", {"n": 0}) == []
    assert call(conn, "nothing") is None
    assert call(conn, "no_pair") is None


@pytest.mark.parametrize(
    ("name", "given", "returned"),
    [
        ("word", "100% '; --", "100% '; --"),
        ("word", Bare("007"), "007"),
        ("count", Bare("7"), 7),
        ("count", 7.0, 7),
        ("count", None, None),
        ("flag", Bare("off"), False),
        ("wait", "30m", "30m"),
        ("wait", "1h30m", "90m"),
        ("wait", "2 days", "2d"),
        ("wait", "1 day 02:00:00", "26h"),
        ("wait", "500ms", "0.5s"),
        ("wait", "0", "0s"),
        ("at", "2027-03-01T09:00:00+02:00", "2027-03-01T07:00:00+00:00"),
        ("daily", Bare("9:00"), "09:00:00"),
        ("moods", ["loud"], ["loud"]),
        ("moods", [], []),
        ("names", ['a,"b"', "NULL", Bare("no")], ['a,"b"', "NULL", "no"]),
        ("data", [Bare("no"), Bare("+44"), Bare("1.5"), Bare("true")], ["no", "+44", 1.5, True]),
    ],
)
def test_an_argument_arrives_as_it_was_meant(conn, name, given, returned):
    assert call(conn, "echo", {"word": "w", name: given})[name] == returned


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("cuont", 1, "unknown field 'cuont'; did you mean 'count'"),
        ("word", 7, "word must be text"),
        ("word", "a\0b", "NUL"),
        ("word", "\ud800", "surrogate"),
        ("count", True, "whole number"),
        ("count", "7", "whole number"),
        ("count", 1.5, "whole number"),
        ("count", 2**31, "up to 2147483647"),
        ("count", Bare("010"), "plain digits"),
        ("wait", 30, "a duration such as"),
        ("wait", "30", "a duration such as"),
        ("wait", "1M", "a duration such as"),
        ("wait", "1 month", "a duration such as"),
        ("wait", "01:30", "a duration such as"),
        ("wait", "999999999w", "a duration such as"),
        ("at", "2027-03-01T09:00:00", "with an offset"),
        ("at", "0001-01-01T00:00:00+02:00", "with an offset"),
        ("moods", ["sad"], "one of calm, loud"),
        ("names", "alice", "must be a list"),
        ("names", [None], "each item is text"),
        ("data", {"n": Decimal("1e100000")}, "exponent"),
    ],
)
def test_a_bad_argument_is_named(conn, name, given, message):
    with pytest.raises(ArgumentError, match=message) as refusal:
        call(conn, "echo", {"word": "w", name: given})
    assert refusal.value.name == name


def test_a_missing_argument_is_named(conn):
    with pytest.raises(UserError, match="word is required"):
        call(conn, "echo")


def test_numbers_keep_every_digit(conn):
    text = "[0.1,19.90,123456789012345678901234567890,0.1234567890123456789012345]"
    data = call(conn, "echo", {"word": "w", "data": exact_json.parse(text)})["data"]
    assert exact_json.dumps(data) == text


def test_calls_run_at_read_committed_and_leave_nothing_in_the_session(conn):
    for _ in range(10):
        assert call(conn, "setting", {"name": "transaction_isolation"}) == "read committed"
    assert conn.execute("SHOW timezone").fetchone() == ("Asia/Tokyo",)
    assert conn.execute("TABLE pg_prepared_statements").fetchall() == []
