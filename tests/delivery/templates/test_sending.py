import pytest

from tidings.admin import preview

DATA = {"order_id": 7, "name": "O'Neil & <Co>", "total": 1234.5, "at": "2030-01-02T01:30:00Z"}


@pytest.fixture
def mails(shop, smtp_server):
    shop.add_provider("mail", "smtp", smtp_server.config)
    return smtp_server.mails


def send(shop):
    shop.send("shop", "order_shipped", ["alice"], DATA, link="https://shop.example/7")
    shop.deliver()


def test_the_mail_that_arrives_is_the_one_previewed(shop, mails):
    reader = {"locale": "pt-BR", "time_zone": "America/Sao_Paulo", "attributes": {"title": "Dra."}}
    shop.set_recipient("shop", "alice", **reader)
    shop.set_sender("shop", "Loja <loja@example.com>")
    shop.set_layout("shop", "<h1>{{ recipient.title }}</h1>{{ content }}")
    body = "{{ total | money('BRL') }}, {{ at | time }}. [Veja]({{ link }})"
    portuguese = {"subject": "Pedido de {{ name }}", "body": body}
    shop.set_template(
        "shop", "order_shipped", {"body": "{{ order_id }}", "locales": {"pt": portuguese}}
    )
    send(shop)

    [mail] = mails
    assert mail.message["From"] == "Loja <loja@example.com>"
    assert mail.message["Subject"] == "Pedido de O'Neil & <Co>"
    assert mail.text.strip() == "R$\xa01.234,50, 22:30. Veja (https://shop.example/7)"
    assert mail.html.startswith("<h1>Dra.</h1><p>R$")
    shown = preview.render(
        shop.preview_template(
            "shop", "order_shipped", data=DATA, link="https://shop.example/7", **reader
        )
    )
    assert (shown["subject"], shown["body"]) == (mail.message["Subject"], mail.text.strip())
    assert shown["html"].strip() == mail.html.strip()


def test_a_retry_keeps_the_text_layout_and_sender_of_the_first_try(shop, mails, smtp_server):
    smtp_server.script("DATA", "451 4.3.0 try again")
    send(shop)
    shop.set_template("shop", "order_shipped", {"subject": "New", "body": "{{ order_id }}"})
    shop.set_layout("shop", "<main>{{ content }}</main>")
    shop.set_sender("shop", "new@example.com")
    shop.advance(minutes=5)
    shop.deliver()
    send(shop)

    assert [(m.message["Subject"], m.sender, "<main>" in m.html) for m in mails] == [
        ("Order 7 shipped", "shop@example.com", False),
        ("New", "new@example.com", True),
    ]
    assert shop.log("template_version") == [1, 2]


def test_a_failed_template_is_replayed_after_a_rollback(shop, mails):
    shop.set_template("shop", "order_shipped", {"body": "\n{{ name | money }} {{ order_id }}"})
    send(shop)
    [failed] = shop.log()
    assert (failed.status, failed.reason) == ("failed", "template_error")
    assert failed.detail.startswith("body, line 2: money and number need a number")

    shop.rollback_template("shop", "order_shipped")
    shop.replay("shop", failed.id)
    shop.deliver()
    assert [mail.message["Subject"] for mail in mails] == ["Order 7 shipped"]
