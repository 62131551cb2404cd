def test_the_manual_shows_every_endpoint_and_loads_nothing_else(api, live_server, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{live_server}/api/v1/docs")
    assert page.locator("details").count() == len(api.app.extensions["endpoints"])
    batch = page.locator("#post_apps_app_events_batch")
    batch.locator("summary").click()
    assert "required" in batch.get_by_role("row").filter(has_text="events[].type").inner_text()
    assert requested == [page.url]
