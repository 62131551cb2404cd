"""The examples of every page work as written. tests/support/examples.py has the conventions."""

import os

import pytest

from tests.support.examples import blocks, pages

SIGNATURES_ONLY = "docs/reference/sql.md"
RUN_BELOW = {"README.md", "docs/start/integration.md"}
PAGES = [page for page in pages() if page not in {SIGNATURES_ONLY, *RUN_BELOW}]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_a_page_works_as_written(page, reader):
    reader.follow(blocks(page))


def subjects(smtp_server):
    return sorted(mail.message["Subject"] for mail in smtp_server.mails)


def test_the_readme_sends_alice_her_email(reader, smtp_server):
    reader.follow(blocks("README.md"))
    assert "Order 7 shipped" in subjects(smtp_server)


@pytest.mark.parametrize("language", ["sql", "sh", "python"])
def test_each_language_of_the_guide_gets_from_app_to_callback_alone(
    language, reader, smtp_server, webhook_receiver, capsys
):
    preparation, *steps = blocks("docs/start/integration.md")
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
