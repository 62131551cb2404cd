"""The sample app that `tidings demo` and a new `tidings dev` start with."""

from importlib.resources import files

from tidings.dev.stack import Stack


def open_shop(stack: Stack) -> None:
    stack.apply(files("tidings.dev").joinpath("shop.yaml").read_text(encoding="utf-8"))
    with stack.connect() as connection:
        connection.cursor().executemany(
            "SELECT tidings.set_contact('shop', %s, %s, %s)",
            [
                ("alice", "email", "alice@example.com"),
                ("alice", "webhook", f"{stack.webhook_url}/alice"),
                ("bob", "email", "bob@example.com"),
            ],
        )
