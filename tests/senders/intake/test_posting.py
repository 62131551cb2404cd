EVENTS = "/apps/shop/events"
EVENT = {"type": "update", "recipients": ["alice"]}
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
PARENT = f"00-{TRACE}-00f067aa0ba902b7-01"


def test_a_repeated_key_answers_with_the_first_id_before_and_after_planning(shop, client):
    def post(key):
        return client.post(EVENTS, json=EVENT, headers={"Idempotency-Key": key})

    first, again = post("k").json, post('"k"').json
    shop.plan_all()
    assert first == {"id": first["id"], "duplicate": False}
    assert again == post("k").json == {"id": first["id"], "duplicate": True}
    assert len(shop.pretend()) == 1
    assert post("").status_code == 422
    both = {"json": EVENT | {"idempotency_key": "a"}, "headers": {"Idempotency-Key": "b"}}
    assert client.post(EVENTS, **both).status_code == 422


def test_a_key_held_by_an_open_transaction_makes_nobody_wait_and_sends_once(shop, client):
    with shop.connect() as slow:
        slow.execute("SELECT tidings.send('shop', 'update', '{alice}', idempotency_key => 'k')")
        assert client.post(EVENTS, json=EVENT, headers={"Idempotency-Key": "k"}).status_code == 202
    assert len(shop.pretend()) == 1


def test_the_plan_is_summarised_on_request_and_agrees_with_what_happens(shop, client):
    event = EVENT | {"recipients": ["alice", "bob", "nobody"], "idempotency_key": "k"}
    assert client.post(f"{EVENTS}?plan=true", json=event).json["plan"] == {
        "complete": True,
        "outcomes": [
            {"channel": "email", "status": "queued", "reason": None, "count": 2},
            {"channel": "email", "status": "discarded", "reason": "unknown_recipient", "count": 1},
        ],
    }
    assert len(shop.pretend()) == 2


def test_a_batch_is_all_or_nothing_and_can_be_repeated(shop, client):
    def post(*events):
        headers = {"Idempotency-Key": "b"}
        return client.post(f"{EVENTS}/batch", json={"events": events}, headers=headers)

    for bad in ({"type": "order_shipped", "recipients": ["a"]}, EVENT | {"app": "bank"}, {}, 7):
        refused = post(EVENT, bad)
        assert (refused.status_code, refused.json["index"]) == (422, 1)
    assert post(*[EVENT] * 1001).status_code == 413
    assert client.get(EVENTS).json["items"] == []
    first, again = (post(EVENT, EVENT | {"recipients": ["bob"]}).json["items"] for _ in range(2))
    assert again == [item | {"duplicate": True} for item in first]
    assert [job.recipient for job in shop.pretend()] == ["alice", "bob"]


def test_a_traceparent_reaches_templates_webhooks_logs_and_audit(shop, client, webhook_receiver):
    shop.add_provider("hook", "webhook", webhook_receiver.config)
    shop.set_contact("shop", "robot", "webhook", webhook_receiver.url)
    shop.set_template(
        "shop", "order_shipped", {"subject": "{{ order_id }}", "body": "{{ event.trace_id }}"}
    )
    event = {"type": "order_shipped", "recipients": ["robot"], "data": {"order_id": 1}}
    client.post(EVENTS, json=event, headers={"traceparent": PARENT})
    client.put("/apps/shop/categories/more", json={}, headers={"traceparent": PARENT})
    shop.deliver()
    [payload] = webhook_receiver.payloads(1)
    assert payload["trace_id"] == payload["body"] == TRACE
    [logged] = client.get(f"/apps/shop/notifications?trace_id={TRACE}").json["items"]
    assert client.get(f"/apps/shop/notifications/{logged['id']}").json == logged
    [attempt] = client.get(f"/apps/shop/notifications/{logged['id']}/attempts").json["items"]
    assert attempt["result"] == "ok"
    trail = client.get("/apps/shop/audit").json["items"]
    traced = [row["action"] for row in trail if row["trace_id"] == TRACE]
    assert traced == ["event.posted", "category.created"]


def test_a_traceparent_that_is_not_valid_is_ignored(client):
    for header, wanted in [
        (f"01{PARENT[2:]}-more", TRACE),
        (f"{PARENT}-more", None),
        (f"ff{PARENT[2:]}", None),
        (PARENT.replace(TRACE, "0" * 32), None),
        (PARENT.upper(), None),
    ]:
        posted = client.post(EVENTS, json=EVENT, headers={"traceparent": header}).json
        assert client.get(f"{EVENTS}/{posted['id']}").json["trace_id"] == wanted


def test_a_foreign_event_maps_its_severity_and_goes_once_for_its_id(shop, client):
    def post(**fields):
        return client.post(f"{EVENTS}/foreign", json={"kind": "update", "target": "alice"} | fields)

    for own_id, severity in [(1, "critical"), (2, "WARNING"), (3, "info")]:
        assert post(severity=severity, id=own_id).json["duplicate"] is False
    assert post(id="1").json["duplicate"] and not post(id="1", source="other").json["duplicate"]
    urgencies = [event["urgency"] for event in client.get(EVENTS).json["items"]]
    assert urgencies == [None, None, "normal", "urgent", "critical"]
    assert "critical, warning, info" in post(severity="dire").json["hint"]
    assert post(kind="unheard_of").json["code"] == "unknown_event_type"


def test_a_duplicate_is_promised_no_plan_even_before_the_first_is_planned(shop, client):
    event = EVENT | {"idempotency_key": "once", "plan": True}
    first, second = (client.post(EVENTS, json=event).json for _ in range(2))
    assert first["plan"]["outcomes"] and second == {"id": first["id"], "duplicate": True}
