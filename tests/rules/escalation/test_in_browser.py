import json


def test_the_button_works_in_a_browser(pager, shop, page, live_server):
    shop.set_recipient("shop", "ann", locale="es")
    pager.alert()
    [job] = shop.pretend(subject="Disk <b>full</b>")
    page.goto(f"{live_server}/ack/{json.loads(job.variables)['acknowledge_token']}")
    assert page.inner_text("h1") == "Disk <b>full</b>"
    page.get_by_role("button", name="Confirmar recepción").click()
    page.get_by_text("Confirmada por ann.").wait_for()
    assert pager.statuses() == ["acknowledged"]
