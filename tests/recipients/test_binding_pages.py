from tests.support.contacts import held, last_secret


def test_a_change_of_address_from_link_to_link_by_keyboard(shop, live_server, new_page):
    shop.set_public_url(live_server)
    shop.start_binding("shop", "alice", "email", "new@example.com")
    page = new_page(viewport={"width": 375, "height": 667})

    def press_first_button(path):
        page.goto(f"{live_server}/contact/{path}")
        page.keyboard.press("Tab")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        return page.inner_text("h1")

    assert press_first_button(f"verify/{last_secret(shop)}") == "One more step"
    assert press_first_button(f"change/{last_secret(shop)}?lang=es") == "Confirmado"
    assert held(shop, "alice", "email") == {"new@example.com": "active"}
