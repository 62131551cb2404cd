"""The examples in the README, the integration guide and the client's page work as written."""

import logging
import os

import pytest


def subjects(smtp_server):
    return sorted(mail.message["Subject"] for mail in smtp_server.mails)


def test_the_readme_sends_alice_her_email(reader, smtp_server):
    reader.follow(reader.blocks("README.md"))
    assert "Order 7 shipped" in subjects(smtp_server)


@pytest.mark.parametrize("language", ["sql", "sh", "python"])
def test_each_language_of_the_guide_gets_from_app_to_callback_alone(
    language, reader, smtp_server, webhook_receiver, capsys
):
    preparation, *steps = reader.blocks("docs/start/integration.md")
    reader.follow([preparation, *(step for step in steps if step.language == language)])

    assert subjects(smtp_server) == ["Middlemarch is ready"]
    [callback] = webhook_receiver.payloads(secret=os.environ["SECRET"])
    assert (callback["idempotency_key"], callback["data"]["status"]) == ("hold-42", "sent")
    if language == "python":
        [request], post = webhook_receiver.requests, reader.names["web"].test_client().post
        headers = {k: v for k, v in request.headers.items() if k.lower().startswith("webhook")}
        assert post(request.path, data=request.body, headers=headers).status_code == 204
        assert post(request.path, data=b"{}", headers=headers).status_code == 401
        assert capsys.readouterr().out == "hold-42 sent\n"


def test_the_clients_page(reader, smtp_server, monkeypatch):
    monkeypatch.setattr(logging.getLogger("billing"), "handlers", [])
    reader.follow(reader.blocks("docs/guides/client.md"))
    shipped = [f"Order {n} shipped" for n in range(7, 12)]
    assert subjects(smtp_server) == sorted([*shipped, "Job failed", "Job failed", "Stock low"])


def test_a_broken_example_fails(reader):
    block = next(reader.blocks("docs/start/integration.md"))
    for language, code in [
        ("sql", "SELECT tidings.nothing();\nSELECT 1;"),
        ("sql", "SELECT 1;\n-- => 2"),
        ("sh", "curl http://127.0.0.1:8470/api/v1/apps | cat\ntrue"),
        ("sh", "make nothing"),
    ]:
        with pytest.raises(AssertionError, match=block.place):
            reader.follow([block._replace(language=language, code=code)])
