from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from ipaddress import ip_address

import pytest

from tidings.providers.http import parse_retry_after, parse_url
from tidings.providers.text import safe_detail, url_secrets


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("2", 2), ("0.5", 0.5), ("-1", 0), ("1e99", 86400), ("nan", None), ("soon", None)],
)
def test_retry_after_is_a_wait_of_at_most_a_day(value, seconds):
    assert parse_retry_after(value) == seconds


def test_retry_after_may_be_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert parse_retry_after(date) == pytest.approx(3600, abs=120)


def test_a_secret_is_hidden_however_it_is_escaped():
    text = "a/b+c\n a%2Fb%2Bc\x00a\\/b+c"
    assert safe_detail(text, ["a/b+c", None, ""]) == "[hidden] [hidden] [hidden]"


def test_a_secret_is_hidden_before_the_text_is_cut():
    assert "sec" not in safe_detail("x" * 495 + "secret-token", ["secret-token"])


def test_the_tokens_in_a_url_are_hidden_on_their_own():
    secrets = url_secrets("https://me:pw@hooks.example/v1/T0K3N-ONE?key=T0K3N-TWO")
    assert safe_detail("v1 T0K3N-ONE T0K3N-TWO pw", secrets) == "v1 [hidden] [hidden] [hidden]"


@pytest.mark.parametrize(
    ("text", "host", "port"),
    [
        (" HTTPS://Bücher.Example./a\n", "xn--bcher-kva.example.", 443),
        ("http://[::FFFF:0:1]:8080", str(ip_address("::ffff:0:1")), 8080),
        ("http://me@0x8.010.2056", "8.8.8.8", 80),
    ],
)
def test_a_host_is_brought_into_one_spelling(text, host, port):
    url = parse_url(text)
    assert (url.raw_host, url.port) == (host, port)
