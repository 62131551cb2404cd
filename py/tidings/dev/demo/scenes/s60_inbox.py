"""The inbox needs no contact and no provider."""

from tidings.dev.demo.stage import Stage

TITLE = "One notice lands in two inboxes, and Alice reads hers"


def play(stage: Stage) -> None:
    stage.run("""
        INSERT INTO tidings.event (app, type, recipients, data)
        VALUES ('shop', 'notice', '{alice,bob}', '{"title": "We open late on Friday"}');
    """)
    stage.outcomes("notice", 2)
    stage.run("SELECT tidings.mark_all_read('shop', 'alice');")

    unread = "SELECT subject FROM tidings.inbox('shop', %s, category => 'activity', unread => true)"
    stage.expect(
        "it is still unread for Bob alone",
        [stage.connection.execute(unread, [name]).fetchall() for name in ("alice", "bob")],
        [[], [("We open late on Friday",)]],
    )
