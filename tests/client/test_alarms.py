"""An alarm is never the thing that fails."""

from dataclasses import dataclass, field
from decimal import Decimal

from tidings.client.storable import alarm_data, fitted


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


def raised(error):
    try:
        raise error
    except BaseException as caught:
        return caught


def test_any_exception_with_any_data_is_stored_and_mailed(client, shop, smtp_server):
    shop.add_provider("mail", "smtp", smtp_server.config)
    shop.set_event_type("shop", "failure", "news", requires=["order_id"], recipients=["bob"])
    loop = []
    loop.append(loop)
    awkward = {
        "nul\0": "\0\udc80",
        "loop": loop,
        "numbers": [float("nan"), 1e308, 10**5000, Decimal("1e9999"), Decimal("sNaN")],
        "objects": {(1, 2): Unprintable(), None: b"\xff", 3: object()},
        "many": list(range(100_000)),
    }
    cases = [(raised(ValueError("\0 \ud800")), awkward), (raised(Unprintable()), {})]
    for letter in ["\x01", '"', "😀", "*", "\n"]:
        error = None
        for _ in range(20):
            error, cause = raised(ValueError(letter * 200_000)), error
            error.__cause__ = cause
        cases.append((error, {"text": letter * 300_000}))
    cases.append((error, {f"{n:03}" + "\x01" * 200: "\x01" * 9000 for n in range(500)}))
    cases.append((ExceptionGroup("several", [raised(KeyError(n)) for n in range(500)]), {}))

    for error, data in cases:
        client.alarm("failure", error, data={"order_id": 7} | data)
    shop.deliver()
    assert shop.log("status", "detail") == [("sent", None)] * len(cases)


def test_a_huge_message_leaves_the_frames_in_the_traceback():
    data = alarm_data(raised(ValueError("line\n" * 1_000_000)))
    assert data["exception"] == "ValueError"
    assert len(data["message"]) == 2000 and data["message"].endswith("…")
    assert "in raised\n    raise error" in data["traceback"]


def test_ordinary_data_is_unchanged_and_a_large_value_spares_the_others():
    @dataclass
    class Login:
        name: str
        password: str = field(repr=False)

    ordinary = {"rows": [{"id": n, "price": Decimal("1.10"), "paid": True} for n in range(50)]}
    assert fitted(ordinary) == ordinary
    assert fitted({"login": Login("ada", "x")}) == {"login": {"name": "ada"}}
    assert fitted({"dump": "x" * 10**6, "order_id": "A-7"})["order_id"] == "A-7"
