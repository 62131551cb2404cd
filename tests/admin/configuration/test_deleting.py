import pytest

UPDATE, NEWS = "/apps/shop/event-types/update", "/apps/shop/categories/news"


@pytest.fixture
def client(shop, api):
    return api.as_app("shop", "config")


def test_an_event_type_goes_only_when_nothing_of_it_is_on_its_way(shop, client):
    shop.send("shop", "update", ["alice"])
    assert "is pending" in client.delete(UPDATE).json["detail"]
    shop.plan_all()
    assert "is queued" in client.delete(UPDATE).json["detail"]
    shop.pretend()
    assert [client.delete(UPDATE).status_code for _ in range(2)] == [204, 404]
    assert shop.log("type", "status") == [("update", "sent")]


def test_an_event_that_commits_after_the_deletion_is_discarded_with_a_reason(shop, client):
    with shop.connect() as caller:
        caller.execute("SELECT tidings.send('shop', 'update', '{alice}')")
        assert client.delete(UPDATE).status_code == client.delete(NEWS).status_code == 204
    shop.plan_all()
    assert shop.log("recipient", "reason") == [("alice", "type_deleted")]


def test_a_category_keeps_its_types_and_opt_outs_unless_told(shop, client):
    shop.set_preference("shop", "alice", "news", "email", "off")
    shop.subscribe("shop", "bob", "news")
    assert 'event type "update" is in it' in client.delete(NEWS).json["detail"]
    client.delete(UPDATE)
    refused = client.delete(NEWS)
    assert refused.status_code == 409 and "forget_choices" in refused.json["hint"]
    assert client.delete(f"{NEWS}?forget_choices=true").status_code == 204
    assert [row.category for row in shop.categories("shop")] == ["orders"]
