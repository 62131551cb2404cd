import asyncio

import pytest

from tests.support.adapters import make_message, probe, send, send_each, with_adapter
from tests.support.http_server import unused_port
from tests.support.smtp_server import DROP, HANG, SmtpServer
from tidings.providers.adapters import smtp
from tidings.providers.base import Verdict

MESSAGE = make_message("alice@example.com")
LOGIN = {"username": "shop", "password": "pässword-1"}


def verdicts(outcomes):
    return [outcome.verdict for outcome in outcomes]


def test_a_mail_arrives_with_a_message_id_that_follows_the_notification(smtp_server):
    outcome = send("smtp", smtp_server.config, MESSAGE)
    [mail] = smtp_server.mails
    assert (mail.sender, mail.recipients) == ("shop@example.com", ["alice@example.com"])
    assert (mail.message["Subject"], mail.text) == ("Order 7 shipped", "It is on its way.\n")
    assert mail.message["Message-ID"] == outcome.provider_message_id == "<msg_1@example.com>"
    assert (outcome.verdict, outcome.detail) == (Verdict.OK, "250 2.0.0 queued")


@pytest.mark.parametrize("tls", ["implicit", "starttls"])
def test_login_and_mail_travel_encrypted(tls, authority):
    with SmtpServer(tls, authority.server_context(), tuple(LOGIN.values())) as server:
        config = server.config | LOGIN | {"ca_certificate": authority.pem}
        assert probe("smtp", config).verdict is Verdict.OK
        assert server.mails == []
        assert verdicts(send_each("smtp", config, [MESSAGE] * 2)) == [Verdict.OK] * 2
    assert [(mail.encrypted, mail.login) for mail in server.mails] == [(True, "shop")] * 2


@pytest.mark.parametrize("tls", ["implicit", "starttls"])
@pytest.mark.parametrize(("name", "trusted"), [("127.0.0.1", False), ("other.example", True)])
def test_an_untrusted_or_misnamed_certificate_is_refused(tls, name, trusted, authority):
    with SmtpServer(tls, authority.server_context(name)) as server:
        config = server.config | {"ca_certificate": authority.pem if trusted else None}
        outcome = send("smtp", config, MESSAGE)
    assert (outcome.verdict, server.mails) == (Verdict.CONFIGURATION, [])
    assert "certificate" in outcome.detail


def test_a_certificate_saved_on_windows_with_comments_is_trusted(authority):
    pem = "\ufeff# Főtanúsítvány\r\n" + authority.pem.replace("\n", "\r\n")
    with SmtpServer("starttls", authority.server_context()) as server:
        assert probe("smtp", server.config | {"ca_certificate": pem}).verdict is Verdict.OK


@pytest.mark.parametrize(("tls", "cause"), [(None, "STARTTLS"), ("implicit", "start with TLS")])
def test_nothing_goes_in_the_clear_unless_tls_is_none(smtp_server, tls, cause):
    outcome = send("smtp", smtp_server.config | {"tls": tls}, MESSAGE)
    assert (outcome.verdict, smtp_server.mails) == (Verdict.CONFIGURATION, [])
    assert cause in outcome.detail


@pytest.mark.parametrize("login", [{}, LOGIN])
def test_a_missing_or_wrong_login_is_a_configuration_fault(login):
    with SmtpServer(login=("shop", "another")) as server:
        assert send("smtp", server.config | login, MESSAGE).verdict is Verdict.CONFIGURATION


def test_a_password_that_the_server_echoes_is_hidden():
    with SmtpServer(login=tuple(LOGIN.values())) as server:
        server.script("MAIL", "550 no: pässword-1")
        outcome = send("smtp", server.config | LOGIN, MESSAGE)
    assert outcome.detail == "MAIL FROM: 550 no: [hidden]"


@pytest.mark.parametrize(
    ("command", "reply", "verdict"),
    [
        ("MAIL", "451 4.3.0 try later", Verdict.REFUSED),
        ("MAIL", "553 5.7.1 not your address", Verdict.CONFIGURATION),
        ("MAIL", "550 5.1.1 who are you", Verdict.CONFIGURATION),
        ("MAIL", "550 5.4.5 daily limit exceeded", Verdict.REFUSED),
        ("MAIL", "552 5.3.4 too big", Verdict.BAD_MESSAGE),
        ("RCPT", "450 4.2.0 greylisted", Verdict.DEFERRED),
        ("RCPT", "451 4.3.0 look-up failure", Verdict.REFUSED),
        ("RCPT", "550 5.1.1 user unknown", Verdict.BAD_ADDRESS),
        ("RCPT", "550 5.2.1 mailbox disabled", Verdict.BAD_ADDRESS),
        ("RCPT", "550 5.1.1 Sender address rejected", Verdict.CONFIGURATION),
        ("RCPT", "550 No such user", Verdict.BAD_MESSAGE),
        ("RCPT", "550 relay not permitted", Verdict.REFUSED),
        ("RCPT", "550 blocked, see 5.1.1.9", Verdict.REFUSED),
        ("RCPT", "554 5.7.1 relay access denied", Verdict.REFUSED),
        ("RCPT", "552 5.2.2 mailbox full", Verdict.BAD_MESSAGE),
        ("DATA", "451 try later", Verdict.REFUSED),
        ("DATA", "550 5.7.26 unauthenticated", Verdict.REFUSED),
        ("DATA", "554 5.6.0 malformed", Verdict.BAD_MESSAGE),
    ],
)
def test_a_refusal_is_classed_and_the_connection_serves_on(smtp_server, command, reply, verdict):
    smtp_server.script(command, reply)
    refused, accepted = send_each("smtp", smtp_server.config, [MESSAGE] * 2)
    assert (refused.verdict, refused.unknown, accepted.verdict) == (verdict, False, Verdict.OK)
    assert refused.detail.endswith(reply)
    assert (len(smtp_server.mails), smtp_server.connections) == (1, 1)


@pytest.mark.parametrize(
    ("command", "reply"),
    [("MAIL", DROP), ("RCPT", DROP), ("RCPT", "421 goodbye"), ("MAIL", "451 session limit")],
)
def test_a_session_that_ends_before_the_content_is_replaced(smtp_server, command, reply):
    smtp_server.script(command, None, reply)
    assert verdicts(send_each("smtp", smtp_server.config, [MESSAGE] * 2)) == [Verdict.OK] * 2
    assert (len(smtp_server.mails), smtp_server.connections) == (2, 2)


@pytest.mark.parametrize("noticed", [True, False])
def test_a_connection_dropped_while_idle_is_replaced(smtp_server, noticed):
    async def use(adapter):
        await adapter.send(MESSAGE)
        if noticed:
            await asyncio.to_thread(smtp_server.drop_connections)
        else:
            smtp_server.drop_connections()
        return await adapter.send(MESSAGE)

    assert with_adapter("smtp", smtp_server.config, use).verdict is Verdict.OK
    assert len(smtp_server.mails) == 2


def test_a_connection_idle_for_too_long_is_not_trusted(smtp_server, monkeypatch):
    monkeypatch.setattr(smtp, "IDLE_SECONDS", -1)
    send_each("smtp", smtp_server.config, [MESSAGE] * 2)
    assert (len(smtp_server.mails), smtp_server.connections) == (2, 2)


@pytest.mark.parametrize(("fault", "verdict"), [(DROP, Verdict.NETWORK), (HANG, Verdict.TIMEOUT)])
def test_content_without_an_answer_is_unknown_and_not_sent_again(smtp_server, fault, verdict):
    smtp_server.script("DATA", None, fault)
    messages = [MESSAGE, make_message("bob@example.com", timeout=0.6), MESSAGE]
    first, lost, last = send_each("smtp", smtp_server.config, messages)
    assert (lost.verdict, lost.unknown) == (verdict, True)
    assert verdicts([first, last]) == [Verdict.OK] * 2
    assert [mail.recipients for mail in smtp_server.mails].count(["bob@example.com"]) == 1


@pytest.mark.parametrize(
    ("fault", "verdict"),
    [(DROP, Verdict.NETWORK), (HANG, Verdict.TIMEOUT), ("not SMTP", Verdict.NETWORK)],
)
def test_a_fault_before_the_content_is_known_to_have_sent_nothing(
    smtp_server, monkeypatch, fault, verdict
):
    monkeypatch.setattr(smtp, "OPENING_SECONDS", 0.6)
    smtp_server.script("RCPT", fault)
    outcome = send("smtp", smtp_server.config, make_message("alice@example.com", timeout=600))
    assert (outcome.verdict, outcome.unknown, smtp_server.connections) == (verdict, False, 1)


def test_the_final_reply_may_take_longer_than_the_opening(monkeypatch):
    class Slow(SmtpServer):
        async def handle_DATA(self, *arguments):
            await asyncio.sleep(0.7)
            return await super().handle_DATA(*arguments)

    monkeypatch.setattr(smtp, "OPENING_SECONDS", 0.6)
    with Slow() as server:
        assert send("smtp", server.config, MESSAGE).verdict is Verdict.OK


def test_a_server_that_is_down_is_a_network_fault(smtp_server):
    with unused_port() as holder:
        config = smtp_server.config | {"port": holder.getsockname()[1]}
        outcomes = [send("smtp", config, MESSAGE), probe("smtp", config)]
    assert [(o.verdict, o.unknown) for o in outcomes] == [(Verdict.NETWORK, False)] * 2


def test_mails_sent_at_once_each_arrive_once_on_shared_connections(smtp_server):
    addresses = [f"user{number}@example.com" for number in range(30)]

    async def use(adapter):
        for start in (0, 10, 20):
            batch = addresses[start : start + 10]
            await asyncio.gather(*(adapter.send(make_message(address)) for address in batch))

    with_adapter("smtp", smtp_server.config, use)
    assert sorted(mail.recipients[0] for mail in smtp_server.mails) == sorted(addresses)
    assert smtp_server.connections == 10


def test_a_dot_on_its_own_line_does_not_end_the_mail(smtp_server):
    body = ".\n.start\r\n.\r\nQUIT\n..\n"
    send("smtp", smtp_server.config, make_message("alice@example.com", body=body))
    assert [mail.text for mail in smtp_server.mails] == [body.replace("\r", "")]


def test_smtputf8_is_needed_only_for_another_script_before_the_at_sign():
    messages = [
        make_message("info@straße.example", subject="你好"),
        make_message("用户@例子.example"),
    ]
    with SmtpServer() as modern, SmtpServer(enable_SMTPUTF8=False) as old:
        assert verdicts(send_each("smtp", modern.config, messages)) == [Verdict.OK] * 2
        assert verdicts(send_each("smtp", old.config, messages)) == [Verdict.OK, Verdict.REFUSED]
    assert [(mail.recipients, "SMTPUTF8" in mail.options) for mail in modern.mails] == [
        (["info@xn--strae-oqa.example"], False),
        (["用户@xn--fsqu00a.example"], True),
    ]


def test_a_mail_over_the_servers_size_fails_before_it_is_sent():
    with SmtpServer(data_size_limit=1000) as server:
        outcome = send("smtp", server.config, make_message("a@example.com", body="x" * 2000))
    assert outcome.verdict is Verdict.BAD_MESSAGE
    assert outcome.detail.startswith("MAIL FROM: 552")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"from": "Shop"}, "from is not an email address"),
        ({"host": "mail.example.com:587"}, "without a scheme or port"),
        ({"host": "mail..example.com"}, "host must be"),
        ({"port": 70000}, "port must be"),
        ({"tls": "ssl"}, "tls must be"),
        ({"username": "shop"}, "both username and password"),
        ({"ca_certificate": "/etc/ca.pem"}, "text of a PEM certificate"),
    ],
)
def test_wrong_settings_are_refused_with_their_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        smtp.Smtp({"host": "localhost", "from": "shop@example.com"} | settings)
